#include "agent/session/request_feed.h"

#include "agent/code/owners.h"
#include "agent/core/budget.h"
#include "agent/runtime/runtime_image.h"
#include "agent/sampler/contexts.h"
#include "agent/session/sessions.h"
#include "config/providers.h"
#include "lib/base/clock.h"
#include "lib/clr/awaits.h"
#include "lib/events/request_events.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_fields.h"

#define SHORTEST_WINDOW_NS (50 * NS_PER_MS)
/* So many events of a command may be lost, or still on their way. */
#define SLACK 16
#define TELL_INTERVAL_NS NS_PER_S
/* By then the runtime has sent an event. */
#define EVENT_LAG_NS (250 * NS_PER_MS)

static const struct allowance_terms terms = {.burst = 30000, .event_ns = 12000};

static const struct definition definition = SELFTRACE_DEFINITION(REQUEST_WINDOW, "RequestWindow");

static struct {
    struct side_feed side;
    struct side_feed tally; /* has no events: see clr_requests_begun */
    struct allowance allowance;
    uint64_t opened_at; /* 0 while no window is open */
    uint64_t window_ns; /* 0: it stays open until the allowance is spent */
    bool is_spent;      /* the feed's window is over */
    unsigned windows;
    uint64_t told_at;
    uint64_t told_tally;
    uint64_t events; /* between windows, as many as there would be at the last one's rate */
    uint64_t events_at_opening;
    double events_per_ns;
    uint64_t of_ef, of_drivers; /* events, while both were asked for */
    bool omits_ef;
} shared;

static bool listens(const struct session *session)
{
    return session_is_open(session) && session->always_on.hears_requests;
}

/* 0 where it is not known, and so one more than the server's. */
static uint64_t read_tally(void)
{
    const struct clr *clr = contexts_shared.clr;
    uint64_t count;
    if (!clr || !side_feed_flows(&shared.tally))
        return 0;
    struct clr_scene scene = {clr, clr->target, &contexts_shared.cast, false};
    return clr_requests_begun(&scene, &count) ? count + 1 : 0;
}

static void tell_session(struct session *session, uint64_t time, enum request_window_state state)
{
    shared.told_tally = read_tally();
    const uint64_t payload[] = {shared.opened_at ? time - MIN(time, shared.opened_at) : 0, state,
                                shared.told_tally};
    output_own_event(session->output, &(struct own_event){.definition = &definition,
                                                          .time = time,
                                                          .thread_id = SELFTRACE_NO_THREAD,
                                                          .is_routine = true,
                                                          .payload = payload,
                                                          .payload_size = sizeof payload});
    if (state == REQUEST_WINDOW_CLOSED && shared.allowance.samples)
        output_note(session->output, "request_windows",
                    "requests were recorded in windows of time, to keep within max_overhead; "
                    "their counts and percentiles are estimates");
}

static void tell(uint64_t now, bool goes_on)
{
    shared.told_at = now;
    SESSIONS_FOREACH (session)
        if (listens(session) && !session->always_on.heard_last_window)
            tell_session(session, now, goes_on ? REQUEST_WINDOW_OPEN : REQUEST_WINDOW_CLOSED);
}

static bool is_from(const struct nettrace_event *event, const uint16_t *source, size_t size)
{
    return event->payload_size >= size && memcmp(event->payload, source, size) == 0;
}

static void take_event(void *context, const struct nettrace_event *event)
{
    (void)context;
    static const uint16_t ef[] = u"" EF_SOURCE, sql_client[] = u"" SQL_CLIENT_SOURCE;
    shared.of_ef += is_from(event, ef, sizeof ef);
    shared.of_drivers += is_from(event, sql_client, sizeof sql_client) ||
                         strncmp(event->type->name, "Activity", strlen("Activity")) == 0;
    shared.events++;
    allowance_see_event(&shared.allowance, event);
    SESSIONS_FOREACH (session)
        if (listens(session))
            session_take_event(session, event);
}

static void count_lost(void *context, uint64_t count)
{
    (void)context;
    SESSIONS_FOREACH (session)
        if (listens(session))
            session_count_loss(session, "runtime_buffer_full", "events", count);
}

/* The filter cannot change without a gap, so this is worth knowing before the first query. */
static bool has_only_telling_drivers(void)
{
    static const char *const silent[] = {"Microsoft.EntityFrameworkCore.Sqlite",
                                         "MySql.EntityFrameworkCore", "Oracle.EntityFrameworkCore",
                                         "IBM.EntityFrameworkCore",
                                         "FirebirdSql.EntityFrameworkCore.Firebird"};
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        if (owners_program_has(silent[i]))
            return false;
    return owners_program_has("Npgsql.EntityFrameworkCore.PostgreSQL") ||
           owners_program_has("Pomelo.EntityFrameworkCore.MySql");
}

/* Entity Framework's events only repeat those of a driver that has its own. */
static void start(const struct session *session, uint64_t window_ns)
{
    bool needs_ef = !shared.omits_ef && shared.of_ef > shared.of_drivers + SLACK;
    shared.omits_ef |= !needs_ef && shared.of_drivers > SLACK;
    shared.window_ns = window_ns + (window_ns != 0 && needs_ef ? EF_SILENCE_NS : 0);
    shared.is_spent = false;
    /* Stacks are half of the cost, and the same call comes from the same method again. */
    bool has_stacks = window_ns == 0 || shared.windows % 4 == 2;
    side_feed_start(
        &shared.side,
        &(struct side_options){
            REQUEST_KEYWORDS, REQUEST_LEVEL, .provider = DIAGNOSTIC_SOURCE_PROVIDER,
            .arguments = !shared.omits_ef ? REQUEST_ARGUMENTS(REQUEST_FILTER REQUEST_FILTER_OF_EF)
                         : has_stacks     ? REQUEST_ARGUMENTS(REQUEST_FILTER)
                                          : REQUEST_ARGUMENTS(REQUEST_FILTER_WITHOUT_STACKS),
            .without_stacks = !has_stacks, .buffer_mb = budget_runtime_mb(&session->settings),
            .queue_limit = budget_queue(&session->settings), .event = take_event,
            .lost = count_lost});
}

/* Only a long window holds a slow request whole, so each fourth is four times as long, and so on.
 */
static uint64_t next_window_ns(void)
{
    uint64_t length = 4 * allowance_open_window(&shared.allowance);
    length = MAX(length, SHORTEST_WINDOW_NS);
    for (unsigned n = ++shared.windows; n % 4 == 0 && length < NS_PER_S; n /= 4)
        length *= 4;
    return length;
}

static void open_window(uint64_t now)
{
    shared.opened_at = now;
    shared.events_at_opening = shared.events;
    tell(now, true);
}

static void close_window(uint64_t now)
{
    if (shared.opened_at != 0) {
        tell(now, false);
        /* The rate that spent the allowance is not that of a long calm before it. */
        double mean = (double)(shared.events - shared.events_at_opening) /
                      (double)MAX(now - shared.opened_at, 1);
        shared.events_per_ns = MAX(mean, shared.allowance.thrown_per_ns);
    }
    shared.opened_at = 0;
    shared.is_spent = true;
}

/* Its filter replaces ours, and it would lose its own at any change of our feed. */
static bool is_displaced(void)
{
    SESSIONS_FOREACH (session)
        if (session->events.stream &&
            providers_have(&session->settings, DIAGNOSTIC_SOURCE_PROVIDER))
            return true;
    return false;
}

static struct allowance_reading read_allowance(uint64_t now)
{
    return (struct allowance_reading){
        .time = now, .cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID), .thrown = shared.events};
}

void request_feed_join(struct session *session)
{
    if (!providers_budget_requests(&session->settings))
        return;
    uint64_t now = clock_now();
    session->always_on.hears_requests = true;
    session->always_on.heard_last_window = false;
    allowance_init(&shared.allowance, terms, always_on_share(&session->settings),
                   read_allowance(now));
    contexts_shared.cast.wants_tally = true;
    shared.omits_ef |= has_only_telling_drivers();
    shared.window_ns = 0;
    shared.told_at = now;
    if (shared.opened_at != 0) {
        tell(now, true);
    } else if (shared.side.feed.stream || session_has_event_sources(session) || is_displaced() ||
               (runtime_image_is_found() && !always_on_may_change())) {
        shared.is_spent = true; /* it starts in a round, when the runtime's version is known */
    } else {
        start(session, 0);
        open_window(now);
    }
}

static bool others_listen(const struct session *session)
{
    SESSIONS_FOREACH (other)
        if (listens(other) && other != session && other->state == SESSION_RUNNING &&
            !other->events.stop_wanted)
            return true;
    return false;
}

bool request_feed_pump(struct session *session, bool flows)
{
    struct error error;
    if (!session->always_on.hears_requests)
        return false;
    bool is_shared = others_listen(session);
    if (!flows && !session->always_on.heard_last_window &&
        (shared.opened_at != 0 || shared.told_tally != 0))
        tell_session(session, MIN(clock_now(), session->stopped_at), REQUEST_WINDOW_ENDED);
    session->always_on.heard_last_window = !flows;
    if (!flows && !is_shared) {
        side_feed_stop(&shared.side);
        side_feed_stop(&shared.tally);
        shared.opened_at = 0;
        shared.is_spent = true;
    }
    (void)feed_pump(&shared.tally.feed, &error); /* the windows alone then give the count */
    if (!feed_pump(&shared.side.feed, &error) && flows) {
        output_note(session->output, "runtime_events", error.message);
        close_window(clock_now());
    }
    return (shared.side.feed.stream || shared.tally.feed.stream) &&
           (flows || !is_shared || clock_now() - EVENT_LAG_NS < session->stopped_at);
}

static void *begin(struct session *session, uint64_t now)
{
    (void)now;
    return providers_budget_requests(&session->settings) ? session : NULL;
}

static void update_allowance(struct session *session, uint64_t now)
{
    struct allowance *exceptions = &session->always_on.allowance;
    if (now < shared.allowance.last.time + ALLOWANCE_READING_INTERVAL_NS)
        return;
    if (shared.opened_at == 0)
        shared.events +=
            (uint64_t)(shared.events_per_ns * (double)(now - shared.allowance.last.time));
    bool both_sample = exceptions->samples && shared.allowance.samples;
    exceptions->share = shared.allowance.share =
        always_on_share(&session->settings) / (both_sample ? 2 : 1);
    allowance_update(&shared.allowance, read_allowance(now));
}

static uint64_t window_due(uint64_t now)
{
    return shared.allowance.samples ? allowance_window_due(&shared.allowance) : now;
}

bool request_feed_is_between_streams(void)
{
    SESSIONS_FOREACH (session)
        if (listens(session))
            return runtime_frees_sources_early() && !side_feed_flows(&shared.side) &&
                   !shared.side.feed.failed;
    return false;
}

/* Windows slow a service that is at its limit, so their rate is not that of the time between. */
static void start_tally(const struct session *session)
{
    side_feed_start(&shared.tally,
                    &(struct side_options){.level = 1,
                                           .provider = HOSTING_PROVIDER,
                                           .buffer_mb = 1,
                                           .lost = count_lost,
                                           .queue_limit = budget_queue(&session->settings)});
}

/* It must not take the place that a window leaves: see request_feed.h. */
static bool tally_is_starting(void)
{
    return shared.tally.feed.stream && shared.tally.feed.stream->state < STREAM_OPEN;
}

/* Returns when it is to stop. */
static uint64_t tend_open_feed(uint64_t now)
{
    if (!side_feed_flows(&shared.side))
        return UINT64_MAX;
    bool keeps_place = shared.side.options.keyword == 0;
    if (keeps_place && window_due(now) > now)
        return window_due(now);
    if (shared.opened_at == 0 && !shared.is_spent)
        open_window(now);
    uint64_t end = shared.is_spent || shared.allowance.samples ? shared.opened_at + shared.window_ns
                                                               : UINT64_MAX;
    if (now < end && !shared.is_spent)
        return end;
    if (always_on_may_change() && !tally_is_starting()) {
        close_window(now);
        side_feed_stop(&shared.side);
    }
    return UINT64_MAX;
}

/* Returns when it is to start. */
static uint64_t tend_closed_feed(const struct session *session, uint64_t now)
{
    if (!shared.is_spent)
        return UINT64_MAX; /* the runtime is ending */
    if (shared.side.feed.failed && !shared.allowance.samples)
        allowance_begin_sampling(&shared.allowance);
    uint64_t due = window_due(now);
    if (runtime_frees_sources_early() && session_has_event_sources(session))
        output_note(session->output, "request_filter",
                    "requests are not recorded: beside other EventSources, .NET 8 can only record "
                    "them in full, which adding the profile database does");
    if (due <= now && always_on_may_change())
        start(session, shared.allowance.samples ? next_window_ns() : 0);
    else if (runtime_frees_sources_early() && always_on_may_change())
        side_feed_start(&shared.side,
                        &(struct side_options){.level = 1,
                                               .buffer_mb = 1,
                                               .lost = count_lost,
                                               .queue_limit = budget_queue(&session->settings)});
    return due > now ? due : UINT64_MAX;
}

static uint64_t run_round(void *state, uint64_t now)
{
    struct session *session = state;
    const struct feed *main_feed = &session->events;
    if (!main_feed->stream || main_feed->stream->state != STREAM_OPEN || main_feed->stop_wanted)
        return UINT64_MAX;
    now = clock_now();
    update_allowance(session, now);
    if (now >= shared.told_at + TELL_INTERVAL_NS || (shared.told_tally == 0 && read_tally() != 0))
        tell(now, shared.opened_at != 0);
    if (shared.allowance.samples && side_feed_flows(&shared.side) && !shared.tally.feed.stream &&
        !shared.tally.feed.failed && always_on_may_change())
        start_tally(session);
    if (!is_displaced())
        return shared.side.feed.stream ? tend_open_feed(now) : tend_closed_feed(session, now);
    close_window(now);
    output_note(session->output, "request_filter",
                "requests were not recorded while another session had DiagnosticSource's events");
    return UINT64_MAX;
}

static void leave(void *state)
{
    struct session *session = state;
    session->always_on.hears_requests = false;
    if (others_listen(session))
        return;
    feed_abandon(&shared.side.feed);
    feed_abandon(&shared.tally.feed);
    contexts_shared.cast.wants_tally = false;
    memset(&shared, 0, sizeof shared);
}

static void describe(void *state, struct buf *line)
{
    (void)state;
    if (shared.allowance.samples)
        buf_put_text(line,
                     "requests: recorded in windows of time now, to keep within max_overhead");
}

const struct observer request_feed_observer = {
    .begin = begin, .round = run_round, .describe = describe, .pause = leave, .end = leave};
