#include "agent/session/always_on.h"

#include <inttypes.h>

#include "agent/core/budget.h"
#include "agent/core/phase.h"
#include "agent/runtime/pool_growth.h"
#include "agent/runtime/unhandled.h"
#include "agent/session/collector_thread.h"
#include "agent/session/fatal_exception.h"
#include "agent/session/request_feed.h"
#include "agent/session/sessions.h"
#include "agent/store/snapshot.h"
#include "config/values.h"
#include "lib/base/clock.h"
#include "lib/events/runtime_events.h"

#define GC_KEYWORD UINT64_C(0x1)
#define CONTENTION_KEYWORD UINT64_C(0x4000)
#define ALLOCATION_SAMPLE_KEYWORD UINT64_C(0x80000000000)
#define EXCEPTION_KEYWORD UINT64_C(0x8000)
#define THREADING_KEYWORD UINT64_C(0x10000)
/* Several windows make one sample, so that each counts as much as the rate that it met. */
#define SKIP_INTERVAL_NS NS_PER_S

enum {
    /* At the next, a throw has three more events, and the runtime walks the stack for each. */
    LEVEL_OF_THROWS = 2,
    LEVEL_OF_THREADS = 4,
    LEVEL_OF_TICKS = 5,
    /* Rates that differ by this factor are not sampled together. */
    RATE_STEP = 4,
    /* A sample of fewer events is filled up with older ones, lest each stand for more than that. */
    SMALL_SAMPLE = 100,
    WEIGHT_IN_SMALL_SAMPLE = 200,
};

/* Those that every new thread raises, which say nothing of the pool. The runtime never frees
 * what it allocates for a thread's first event. */
static const uint32_t births_and_deaths[] = {70, 71, 85, 86, 87, 0};

/* From .NET 10 on these leave the main feed for a tapped one. An older runtime refuses that feed,
 * and the main one's filter too. */
#define WITH_CONTEXT CLR_ALLOCATION_TICK, CLR_ALLOCATION_SAMPLE, CLR_EXCEPTION, CLR_CONTENTION_START
static const uint32_t with_context[] = {WITH_CONTEXT, 0};

/* With mixed stacks or user_events, every event must go to tracepoints. */
static bool may_have_side_feeds(const struct settings *settings)
{
    return settings->event_stacks != EVENT_STACKS_MIXED && settings->publish != PUBLISH_ALL;
}

uint64_t always_on_keywords(const struct settings *settings)
{
    if (!may_have_side_feeds(settings))
        return 0;
    return settings->budgeted_keywords & (EXCEPTION_KEYWORD | THREADING_KEYWORD);
}

/* What the main feed asks the runtime for of the events in `with_context`. */
static struct side_options context_options(const struct settings *settings)
{
    struct side_options options = {
        .only = with_context, .tap_depth = settings->max_depth, .event = session_take_event};
    if (!may_have_side_feeds(settings))
        return options;
    VEC_FOREACH (provider, &settings->runtime_providers) {
        if (strcmp(provider->name, RUNTIME_PROVIDER) != 0 || provider->keywords & HEAP_WALK_KEYWORD)
            continue;
        options.level = provider->level;
        options.keyword = provider->keywords & ~always_on_keywords(settings) &
                          (EXCEPTION_KEYWORD | CONTENTION_KEYWORD | ALLOCATION_SAMPLE_KEYWORD |
                           (provider->level >= LEVEL_OF_TICKS ? GC_KEYWORD : 0));
    }
    return options;
}

const uint32_t *always_on_left_out(const struct settings *settings)
{
    /* GC/Dynamic and GC/MarkWithType are over half of a collection's events. The runtime writes
     * them while the program stands still, and no report reads them. */
    static const uint32_t details[] = {39, 202, 0}, both[] = {39, 202, WITH_CONTEXT, 0};
    bool has_contexts = context_options(settings).keyword != 0;
    if (always_on_keywords(settings) && settings->budgeted_keywords & GC_KEYWORD)
        return has_contexts ? both : details;
    return has_contexts ? with_context : NULL;
}

static void take_thread_event(void *context, const struct nettrace_event *event)
{
    for (const uint32_t *id = births_and_deaths; *id != 0; id++)
        if (event->type->event_id == *id)
            return;
    session_take_event(context, event);
}

static void take_exception(void *context, const struct nettrace_event *event)
{
    struct session *session = context;
    allowance_see_event(&session->always_on.allowance, event);
    if (session->always_on.exceptions.tap.channel == 0)
        writers_add(&session->always_on.writers, event->thread_id);
    session->always_on.fresh_events += session->always_on.window_ns != 0;
    if (session->always_on.watches)
        session_record_event(session, event);
    else
        session_take_event(session, event);
}

static void take_fatal_exception(void *context, const struct nettrace_event *event)
{
    struct session *session = context;
    session->always_on.window_ns = 0; /* it is no part of a sample */
    struct nettrace_event told = *event;
    told.context = side_feed_untapped(&session->always_on.exceptions);
    take_exception(session, &told);
}

static void take_watched(void *context, const struct nettrace_event *event)
{
    observers_event(context, event);
}

static void count_lost(void *context, uint64_t count)
{
    session_count_loss(context, "runtime_buffer_full", "events", count);
}

static void note_unwatched(void *context, uint64_t count)
{
    (void)count;
    output_note(((struct session *)context)->output, "triggers",
                "the runtime dropped some exceptions before the triggers saw them; a larger "
                "max_memory prevents it");
}

static void start(struct session *session, struct side_feed *side, struct side_options options)
{
    options.buffer_mb = budget_runtime_mb(&session->settings);
    options.queue_limit = budget_queue(&session->settings);
    options.lost = side == &session->always_on.watched ? note_unwatched : count_lost;
    options.context = session;
    side_feed_start(side, &options);
}

static void start_threads(struct session *session)
{
    start(session, &session->always_on.threads,
          (struct side_options){THREADING_KEYWORD, LEVEL_OF_THREADS, .without_stacks = true,
                                .left_out = births_and_deaths, .event = take_thread_event});
}

static void start_exceptions(struct session *session, uint64_t window_ns)
{
    struct always_on *own = &session->always_on;
    own->window_ns = window_ns;
    own->window_end = 0;
    own->needs_reset = true;
    /* To end a tapped session takes a turn of every busy thread, which is too dear for a window. */
    uint32_t tap_depth = window_ns == 0 ? session->settings.max_depth : 0;
    start(session, &own->exceptions,
          (struct side_options){EXCEPTION_KEYWORD, LEVEL_OF_THROWS, .tap_depth = tap_depth,
                                .event = take_exception});
}

/* A runtime goes on preparing a stopped session's events until the next change of a session. */
static void start_reset(struct session *session)
{
    struct always_on *own = &session->always_on;
    own->window_ns = 1;
    own->window_end = 1;
    own->needs_reset = false;
    start(session, &own->exceptions, (struct side_options){.level = LEVEL_OF_THROWS});
}

static bool triggers_need_every_exception(const struct settings *settings)
{
    VEC_FOREACH (trigger, &settings->triggers)
        if (trigger->when.kind == CONDITION_EXCEPTION ||
            (trigger->when.kind == CONDITION_EXCEPTIONS && trigger->when.subject))
            return true;
    return false;
}

static void set_watch(struct session *session, bool watches)
{
    struct always_on *own = &session->always_on;
    own->watches = watches;
    if (watches)
        start(session, &own->watched,
              (struct side_options){EXCEPTION_KEYWORD, LEVEL_OF_THROWS, .without_stacks = true,
                                    .event = take_watched});
    else
        side_feed_stop(&own->watched);
}

static struct allowance_reading read_allowance(struct session *session, uint64_t now)
{
    return (struct allowance_reading){now, clock_read(CLOCK_PROCESS_CPUTIME_ID),
                                      session->thrown.count,
                                      writers_count_ended(&session->always_on.writers, now)};
}

/* While the events are off and all have arrived. Triggers hear of it at once. */
static void count_skipped(struct session *session, bool is_last)
{
    struct always_on *own = &session->always_on;
    struct thrown *thrown = &session->thrown;
    uint64_t count = thrown_unaccounted(thrown);
    if (!own->watches)
        own->unseen += thrown->skipped + count - MIN(own->counted, thrown->skipped + count);
    own->counted = MAX(own->counted, thrown->skipped + count);
    if (!is_last && thrown->read_at < own->skipped_at + SKIP_INTERVAL_NS &&
        output_snapshot_due(session->output) == UINT64_MAX)
        return;
    if (own->fresh_events > 0)
        own->sample = own->fresh_events;
    /* One is held back, since it may be the fatal one, which gets an event after all. */
    count -= count > 0 && !is_last;
    uint64_t sample = own->sample;
    if (own->fresh_events < SMALL_SAMPLE)
        sample = MAX(sample, MIN(count / WEIGHT_IN_SMALL_SAMPLE, ALLOWANCE_BURST));
    thrown_skip(thrown, session->output, count, sample, unhandled_thread());
    if (count > 0)
        output_note(session->output, "max_overhead",
                    "exceptions were sampled; their total is exact, and their types and stacks are "
                    "estimates");
    own->fresh_events = 0;
    own->skipped_at = thrown->read_at;
    own->has_gap = !is_last;
}

double always_on_share(const struct settings *settings)
{
    return (double)settings->max_overhead / (100 * MILLIONTHS);
}

void always_on_start(struct session *session)
{
    struct always_on *own = &session->always_on;
    const struct settings *settings = &session->settings;
    if (always_on_keywords(settings) & THREADING_KEYWORD)
        start_threads(session);
    if (context_options(settings).keyword != 0)
        start(session, &own->contexts, context_options(settings));
    if (!(always_on_keywords(settings) & EXCEPTION_KEYWORD))
        return;
    if (own->has_gap)
        count_skipped(session, true);
    allowance_init(&own->allowance, TERMS_OF_EXCEPTIONS, always_on_share(settings),
                   read_allowance(session, clock_now()));
    start_exceptions(session, 0);
    set_watch(session, triggers_need_every_exception(settings));
}

static bool main_feed_flows(const struct session *session)
{
    const struct feed *feed = &session->events;
    return feed->stream && feed->stream->state != STREAM_CLOSED && !feed->stream->stop_wanted;
}

static bool main_feed_is_filtered(const struct session *session)
{
    const struct stream *stream = session->events.stream;
    return stream && stream->state == STREAM_OPEN && !stream->is_older;
}

/* As the runtime ends, it waits for each session's thread in turn. */
static void hurry(struct always_on *own, bool hurries)
{
    if (own->hurries != hurries && !ending_has_begun())
        collector.loader->hurry_runtime(hurries);
    own->hurries = hurries;
}

void always_on_pump(struct session *session)
{
    struct always_on *own = &session->always_on;
    struct side_feed *sides[] = {&own->threads, &own->exceptions, &own->watched, &own->contexts};
    bool is_open = request_feed_pump(session, main_feed_flows(session));
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        struct error error;
        if (!main_feed_flows(session))
            side_feed_finish(sides[i]);
        /* Exceptions are still counted, and are asked for again. */
        if (!side_feed_pump(sides[i], &error) && sides[i] != &own->exceptions &&
            (sides[i] != &own->contexts || main_feed_is_filtered(session)) &&
            main_feed_flows(session))
            output_note(session->output, "runtime_events", error.message);
        is_open |= sides[i]->feed.stream != NULL;
    }
    session->events.lingers = is_open;
    hurry(own, is_open && !main_feed_flows(session) && !session->events.stop_wanted);
}

static void begin_gap(struct session *session)
{
    struct always_on *own = &session->always_on;
    if (own->has_gap)
        return;
    unhandled_listen();
    own->has_gap = true;
    own->skipped_at = session->thrown.read_at;
    own->sample = ALLOWANCE_BURST / 2; /* should no window see any */
    own->sample_rate = own->allowance.thrown_per_ns;
}

uint64_t always_on_oldest_waiting(const struct always_on *own)
{
    return MIN(tap_oldest_waiting(&own->exceptions.tap), tap_oldest_waiting(&own->contexts.tap));
}

void always_on_end(struct session *session)
{
    struct always_on *own = &session->always_on;
    side_feed_abandon(&own->threads);
    side_feed_abandon(&own->exceptions);
    side_feed_abandon(&own->watched);
    side_feed_abandon(&own->contexts);
    if (own->has_gap) {
        /* After the count, so that it stands for no other. */
        fatal_exception_tell(session->stopped_at + 1, session->settings.max_depth,
                             take_fatal_exception, session);
        count_skipped(session, true);
    }
    hurry(own, false);
    writers_release(&own->writers);
    *own = (struct always_on){0};
}

static void *begin(struct session *session, uint64_t now)
{
    (void)now;
    return always_on_keywords(&session->settings) ? session : NULL;
}

bool always_on_may_change(void)
{
    bool any_event_sources = false;
    SESSIONS_FOREACH (session)
        any_event_sources |= session->events.stream && session_has_event_sources(session);
    return side_feeds_may_change(any_event_sources);
}

static bool triggers_on_starvation(const struct settings *settings)
{
    VEC_FOREACH (trigger, &settings->triggers)
        if (trigger->when.kind == CONDITION_STARVATION)
            return true;
    return false;
}

/* A runtime before .NET 10 cannot leave events out, so there they are on while the pool grows. */
static void tend_threads(struct session *session)
{
    struct always_on *own = &session->always_on;
    bool flows = side_feed_flows(&own->threads);
    if (flows && !own->follows_pool && own->threads.feed.stream->is_older)
        own->follows_pool = pool_growth_listen(&collector.bell);
    if (!own->follows_pool)
        return;
    bool wanted = pool_is_growing() || triggers_on_starvation(&session->settings);
    if (wanted && !own->threads.feed.stream && !own->threads.feed.failed && own->may_change)
        start_threads(session);
    else if (!wanted && flows && own->may_change)
        side_feed_stop(&own->threads);
}

/* Returns when it is to stop. */
static uint64_t tend_open_feed(struct session *session, uint64_t now)
{
    struct always_on *own = &session->always_on;
    if (!side_feed_flows(&own->exceptions) || (own->window_ns == 0 && !own->allowance.samples))
        return UINT64_MAX;
    if (own->window_end == 0)
        own->window_end = now + own->window_ns;
    if (now < own->window_end)
        return own->window_end;
    if (own->may_change) {
        begin_gap(session);
        side_feed_stop(&own->exceptions);
    }
    return UINT64_MAX;
}

/* A window is longer at a lower rate, so the events of a lull must not stand for a storm. */
static void follow_rate(struct session *session)
{
    struct always_on *own = &session->always_on;
    double rate = own->allowance.thrown_per_ns;
    if (rate * RATE_STEP < own->sample_rate) {
        own->skipped_at = 0; /* the storm is told of now, before the next window */
    } else if (rate > own->sample_rate * RATE_STEP) {
        own->skipped_at = session->thrown.read_at;
        own->fresh_events = 0;
    } else {
        return;
    }
    own->sample_rate = rate;
}

/* Returns when it is to start. */
static uint64_t tend_closed_feed(struct session *session, uint64_t now)
{
    struct always_on *own = &session->always_on;
    if (!own->has_gap && !own->exceptions.feed.failed)
        return UINT64_MAX; /* the runtime is ending */
    if (!own->has_gap && !own->allowance.samples)
        allowance_begin_sampling(&own->allowance);
    begin_gap(session);
    follow_rate(session);
    uint64_t due = own->allowance.samples ? allowance_window_due(&own->allowance) : now;
    bool starts = due <= now && own->may_change;
    count_skipped(session, starts && !own->allowance.samples);
    if (starts)
        start_exceptions(session,
                         own->allowance.samples ? allowance_open_window(&own->allowance) : 0);
    else if (own->needs_reset && own->may_change)
        start_reset(session);
    return due > now ? due : UINT64_MAX;
}

static uint64_t run_round(void *state, uint64_t now)
{
    struct session *session = state;
    struct always_on *own = &session->always_on;
    if (!main_feed_flows(session) || session->events.stream->state != STREAM_OPEN)
        return UINT64_MAX;
    own->may_change = always_on_may_change() && !request_feed_is_between_streams();
    tend_threads(session);
    if (!(always_on_keywords(&session->settings) & EXCEPTION_KEYWORD))
        return UINT64_MAX;
    if (own->may_change && own->watches != triggers_need_every_exception(&session->settings))
        set_watch(session, !own->watches);
    /* Without the runtime's count, a sample could not be scaled. */
    if (session->thrown.read_at == 0 && session->thrown.events > ALLOWANCE_BURST)
        output_note(session->output, "max_overhead",
                    "every exception is recorded, whatever it costs: this runtime's count of them "
                    "cannot be read");
    if (now >= own->allowance.last.time + ALLOWANCE_READING_INTERVAL_NS)
        allowance_update(&own->allowance, read_allowance(session, now));
    if (!own->has_gap && !own->allowance.samples)
        thrown_settle(&session->thrown);
    return own->exceptions.feed.stream ? tend_open_feed(session, clock_now())
                                       : tend_closed_feed(session, now);
}

static bool see_event(void *state, const struct nettrace_event *event)
{
    (void)state;
    side_feeds_see_event(event);
    return true;
}

static void describe(void *state, struct buf *line)
{
    const struct session *session = state;
    if (session->thrown.skipped > 0)
        buf_printf(line,
                   "exceptions: %" PRIu64 " thrown; the types and stacks of %" PRIu64
                   " are estimates, to keep within max_overhead; %s",
                   session->thrown.count, session->thrown.skipped,
                   session->always_on.has_gap ? "sampling now" : "recording all now");
}

const struct observer always_on_observer = {
    .begin = begin, .round = run_round, .event = see_event, .describe = describe};
