#include "agent/session/sessions.h"

#include "agent/core/reclaim.h"
#include "agent/native/native_memory.h"
#include "agent/native/sampling.h"
#include "agent/runtime/names_feed.h"
#include "agent/runtime/port.h"
#include "agent/runtime/raised_events.h"
#include "agent/sampler/registry.h"
#include "agent/sampler/thread_names.h"
#include "agent/sampler/thread_time.h"
#include "agent/session/ending.h"
#include "agent/session/note_routing.h"
#include "agent/session/sources.h"
#include "agent/session/thread_stacks.h"
#include "agent/store/snapshot.h"
#include "lib/base/clock.h"

#define BUSY_ROUND_NS (100 * NS_PER_MS)
#define QUIET_ROUND_NS (400 * NS_PER_MS)
/* While someone waits for a session to start or end. */
#define AWAITED_ROUND_NS (20 * NS_PER_MS)
/* How late a sample, and an event of the runtime, may reach the collector. */
#define SAMPLE_LAG_NS (20 * NS_PER_MS)
#define RUNTIME_LAG_NS (250 * NS_PER_MS)
/* How long a session waits for the runtime: for its stream, and for its last events. */
#define RUNTIME_PATIENCE_NS (5 * NS_PER_S)
/* A command gives up on a start after 15 s. */
#define NAMES_PATIENCE_NS (10 * NS_PER_S)
/* Each takes one or two of the runtime's 64 sessions, and a max_memory of its own. */
enum {
    MAX_SESSIONS = 16
};

static struct session *sessions;
static uint32_t last_id;
static struct host host;
static struct bell *bell;

void sessions_set_host(const struct host *new_host, struct bell *new_bell)
{
    host = *new_host;
    bell = new_bell;
    notes_set_router(note_route);
}

const struct host *sessions_host(void)
{
    return &host;
}

struct session *sessions_next(const struct session *session)
{
    return session ? session->next : sessions;
}

struct session *sessions_find(uint32_t id)
{
    SESSIONS_FOREACH (session)
        if (session->id == id)
            return session;
    return NULL;
}

uint32_t sessions_add(struct settings *settings, const struct session_options *options,
                      struct error *error)
{
    if (!native_memory_admit(settings, error)) {
        settings_release(settings);
        return 0;
    }
    struct session **end = &sessions;
    size_t count = 0;
    for (; *end; end = &(*end)->next)
        count += (*end)->state != SESSION_ENDED;
    /* Others must not crowd out the session that a reload starts. */
    bool has_room = count < MAX_SESSIONS || options->origin == SESSION_OF_SETTINGS;
    struct session *session = has_room ? malloc(sizeof *session) : NULL;
    if (!session) {
        settings_release(settings);
        if (has_room)
            return error_set(error, "out of memory");
        return error_set(error, "the process has %d sessions already, which is the limit",
                         MAX_SESSIONS);
    }
    if (settings->triggers.count > 0)
        ending_expect_triggers();
    session_init(session, ++last_id, settings, clock_now());
    session->options = *options;
    *end = session;
    sources_tune();
    /* The first comes before the collector, which need not hurry to its first round. */
    if (session->id > 1 || options->origin != SESSION_OF_SETTINGS)
        bell_ring(bell);
    return session->id;
}

struct session *sessions_to_save(void)
{
    struct session *found = NULL;
    SESSIONS_FOREACH (session) {
        enum session_origin origin = session->options.origin;
        if (session->state == SESSION_RUNNING &&
            (origin == SESSION_OF_SETTINGS || (origin == SESSION_OF_PROGRAM && !found)))
            found = session;
    }
    return found;
}

void sessions_stop(uint32_t id)
{
    struct session *session = sessions_find(id);
    if (session && session->stop_at != 0) {
        session->stop_at = 0;
        bell_ring(bell);
    }
}

void sessions_ask_for_round(void)
{
    bell_ring(bell);
}

static void tell_start(struct session *session, const struct error *error)
{
    bool told = session->told_start;
    session->told_start = true;
    if (!told && session->options.started)
        session->options.started(session->options.context, error);
}

/* Without the names of earlier methods, a late session's first stacks would be broken. */
static bool may_start(const struct session *session, uint64_t now)
{
    return now >= session->start_at && session->written &&
           (session->has_run || !names_feed_is_behind() ||
            now > session->start_at + NAMES_PATIENCE_NS);
}

void sessions_settle(void)
{
    uint64_t now = clock_now();
    bool changed = false;
    SESSIONS_FOREACH (session) {
        struct error error;
        enum session_state before = session->state;
        if (before == SESSION_WAITING && session->stop_at == 0) {
            session->state = SESSION_ENDED;
        } else if (before == SESSION_WAITING && may_start(session, now)) {
            if (!session->has_run && names_feed_is_behind())
                notes_add(LOG_LEVEL_WARN, "method_list_late",
                          "the first samples lack names: the runtime took over 10 s to list its "
                          "methods");
            if (!session_start(session, &host, now, &error))
                tell_start(session, &error);
            thread_names_forget();
        } else if (before == SESSION_RUNNING && now >= session->stop_at) {
            session_stop(session, "stopped", 0, now);
        }
        changed |= session->state != before;
    }
    if (changed) {
        sources_tune();
        sources_restart_polls(now);
    }
}

void sessions_reap(void)
{
    for (struct session **link = &sessions; *link;) {
        struct session *session = *link;
        if (session->state != SESSION_ENDED || !session->written || session->may_carry_on) {
            link = &session->next;
            continue;
        }
        *link = session->next;
        struct error error;
        error_set(&error, "the session was stopped before it began");
        tell_start(session, session->has_run ? NULL : &error);
        if (session->options.ended)
            session->options.ended(session->options.context, session->how);
        settings_release(&session->settings);
        map_release(&session->told_topics);
        free(session);
    }
}

/* Returns whether any stream is still open. */
static bool pump_streams(void)
{
    bool open = names_feed_pump();
    uint64_t names_lost = 0;
    SESSIONS_FOREACH (session) {
        if (session_is_open(session)) {
            session_pump_events(session);
            /* What a rundown lost before any session began is left until one has. */
            names_lost += names_feed_take_lost();
            if (names_lost > 0)
                session_count_loss(session, "names_buffer_full", "events", names_lost);
        }
        open |= session->events.stream != NULL;
    }
    open |= meter_feeds_pump();
    port_sweep();
    return open;
}

static uint64_t next_due(const struct session *session, uint64_t now, uint64_t lag, bool busy)
{
    uint64_t round =
        MIN(busy ? BUSY_ROUND_NS : QUIET_ROUND_NS, session->settings.flush_interval_ns);
    uint64_t soon = now + AWAITED_ROUND_NS;
    if (session->state == SESSION_WAITING)
        return now < session->start_at ? MIN(now + QUIET_ROUND_NS, session->start_at) : soon;
    if (session->state == SESSION_ENDED)
        return session->options.ended ? soon : now + QUIET_ROUND_NS;
    if (session->state == SESSION_STOPPING || (session->options.started && !session->told_start))
        return soon;
    uint64_t snapshot = output_snapshot_due(session->output);
    snapshot = snapshot == UINT64_MAX ? snapshot : MAX(snapshot + lag, soon);
    snapshot = MIN(snapshot, output_usage_due(session->output));
    return MIN(MIN(now + round, snapshot), session->stop_at);
}

/* Returns when its observers want the next round. */
static uint64_t advance(struct session *session, uint64_t horizon, uint64_t now)
{
    const struct stream *stream = session->events.stream;
    if (session->state == SESSION_RUNNING &&
        (!stream || stream->state >= STREAM_OPEN || now > session->start_at + RUNTIME_PATIENCE_NS))
        tell_start(session, NULL);
    /* A walk of a large heap takes longer than that to arrive. */
    uint64_t quiet_since = MAX(session->stopped_at, session->heard_at);
    if (session->state == SESSION_STOPPING &&
        ((!stream && horizon > session->stopped_at) || now > quiet_since + RUNTIME_PATIENCE_NS))
        session_close(session);
    return session_is_open(session) ? session_advance(session, horizon, now) : UINT64_MAX;
}

static bool host_is_reading(void)
{
    return sampler_handlers_reading() || raised_threads_reading() || sampling_threads_reading();
}

uint64_t sessions_run_round(void)
{
    sources_meet_runtime();
    sessions_settle();
    uint64_t now = clock_now();
    SESSIONS_FOREACH (session)
        if (session->state == SESSION_RUNNING)
            observers_begin(session, now);
    sources_find_threads(false);
    bool streaming = pump_streams();
    struct drain_result drained = sources_drain(now, false);
    sources_account(now);
    uint64_t next = thread_stacks_advance(now);

    uint64_t lag = streaming ? RUNTIME_LAG_NS : SAMPLE_LAG_NS;
    lag = MAX(lag, thread_time_lag());
    uint64_t horizon = MIN(now - MIN(lag, now), drained.oldest_waiting);
    bool busy = drained.delivered > 0 || drained.oldest_waiting != UINT64_MAX;
    if (streaming)
        next = MIN(next, now + QUIET_ROUND_NS);
    SESSIONS_FOREACH (session) {
        uint64_t wanted = advance(session, horizon, now);
        next = MIN(next, wanted);
    }
    sessions_reap();
    SESSIONS_FOREACH (session) {
        uint64_t due = next_due(session, now, lag, busy);
        next = MIN(next, due);
    }
    reclaim_run(host_is_reading);
    return next;
}

static void await_streams(uint64_t deadline)
{
    names_feed_stop();
    while (pump_streams() && clock_now() < deadline)
        bell_wait(bell, deadline);
    names_feed_abandon();
}

void sessions_finish(const char *how, int code, uint64_t deadline)
{
    thread_stacks_finish();
    registry_configure(0, 0);
    uint64_t now = clock_now();
    SESSIONS_FOREACH (session) {
        enum session_origin origin = session->options.origin;
        bool lasts = origin == SESSION_OF_SETTINGS || origin == SESSION_OF_PROGRAM;
        if (session->state == SESSION_RUNNING) {
            observers_begin(session, now);
            session_stop(session, how, code, now);
            session->may_carry_on = lasts;
        } else if (session->state == SESSION_WAITING && !lasts) {
            session->state = SESSION_ENDED;
            session->how = how;
        }
    }
    sources_restart_polls(now);
    await_streams(deadline);
    sources_drain(clock_now(), true);
    SESSIONS_FOREACH (session)
        if (session_is_open(session))
            session_close(session);
}

void sessions_carry_on(void)
{
    uint64_t now = clock_now();
    SESSIONS_FOREACH (session) {
        if (session->may_carry_on && now < session->stop_at)
            session->state = SESSION_WAITING;
        session->may_carry_on = false;
    }
    sources_tune();
}

/* Their connections end with the agent's descriptors. Returns whether any was open. */
static bool stop_those_with_outlets(uint64_t now)
{
    bool any = false;
    SESSIONS_FOREACH (session) {
        if (!session->options.outlet)
            continue;
        if (session->state == SESSION_RUNNING)
            session_stop(session, "stopped", 0, now);
        else if (session->state == SESSION_WAITING)
            session->state = SESSION_ENDED;
        any |= session_is_open(session);
    }
    return any;
}

void sessions_pause(uint64_t deadline)
{
    uint64_t now = clock_now();
    thread_stacks_finish();
    bool some_end = stop_those_with_outlets(now);
    if (some_end)
        sources_restart_polls(now);
    sources_pause(now);
    if (!port_has_met_runtime()) {
        names_feed_abandon();
    } else if (pump_streams()) {
        notes_add(LOG_LEVEL_WARN, "runtime_gap",
                  "some of the runtime's events are missing and not counted: the agent stops "
                  "while the host changes its user or namespaces");
    }
    SESSIONS_FOREACH (session)
        feed_stop(&session->events);
    await_streams(deadline);
    if (some_end)
        sources_drain(clock_now(), true);
    SESSIONS_FOREACH (session) {
        if (session->options.outlet && session_is_open(session))
            session_close(session);
        feed_abandon(&session->events);
        observers_pause(session);
    }
    sessions_reap();
}

void sessions_resume(void)
{
    SESSIONS_FOREACH (session)
        if (session->state == SESSION_RUNNING && host.has_runtime)
            session_start_events(session);
    sources_tune();
}
