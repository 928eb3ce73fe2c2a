#include "agent/session/sessions.h"

#include "agent/kernel/perf.h"
#include "agent/kernel/user_events.h"
#include "agent/runtime/names_feed.h"
#include "agent/runtime/port.h"
#include "agent/sampler/discover.h"
#include "agent/sampler/drain.h"
#include "agent/sampler/registry.h"
#include "agent/sampler/thread_names.h"
#include "agent/sampler/thread_time.h"
#include "agent/session/budget.h"
#include "agent/session/notes.h"
#include "agent/session/reclaim.h"
#include "lib/base/clock.h"
#include "lib/base/map.h"

#define BUSY_ROUND_NS (100 * NS_PER_MS)
#define QUIET_ROUND_NS (400 * NS_PER_MS)
/* How late a sample, and an event of the runtime, may reach the collector. */
#define SAMPLE_LAG_NS (20 * NS_PER_MS)
#define RUNTIME_LAG_NS (250 * NS_PER_MS)
/* How long a stopped session waits for the runtime's last events. */
#define LONGEST_STOP_NS (5 * NS_PER_S)
/* An account reads every thread's clock, so with many threads it is taken less often. */
enum {
    THREADS_PER_ACCOUNT_SECOND = 256
};

static VEC(struct session *) sessions;
static struct host host;
static uint64_t round_time;
static uint64_t next_account;
static bool perf_is_due; /* to be started, which only the collector may do */

static bool is_open(const struct session *session)
{
    return session->state == SESSION_RUNNING || session->state == SESSION_STOPPING;
}

static void tell_thread_name(uint32_t thread_id, const char *name)
{
    VEC_FOREACH (item, &sessions)
        if (is_open(*item))
            output_thread_name((*item)->output, thread_id, name);
}

static bool wants_sample(const struct settings *settings, const struct sample *sample)
{
    if (sample->kind != SAMPLE_PERF)
        return sample->kind == SAMPLE_CPU ? settings->cpu_sampling : settings->thread_time;
    VEC_FOREACH (event, &settings->perf_events)
        if (strcmp(event->name, sample->what) == 0)
            return true;
    return false;
}

static void deliver_sample(const struct sample *sample)
{
    thread_names_see(sample->thread_id, round_time, tell_thread_name);
    if (sample->kind == SAMPLE_CPU)
        user_events_sample(sample);
    VEC_FOREACH (item, &sessions)
        if (is_open(*item) && wants_sample(&(*item)->settings, sample))
            session_take_sample(*item, sample);
}

/* Before anything that walks a stack. */
static void prepare_walks(uint64_t now, bool last)
{
    struct drain_options options = {.now = now, .last = last, .deliver = deliver_sample};
    VEC_FOREACH (item, &sessions) {
        if (is_open(*item)) {
            options.max_depth = MAX(options.max_depth, (*item)->settings.max_depth);
            options.memory_limit = MAX(options.memory_limit, budget_walks(&(*item)->settings));
        }
    }
    round_time = now;
    drain_configure(&options);
}

/* An event that several sessions want has the period of the first. */
static void start_perf(bool own_descriptors)
{
    VEC(const struct perf_event_setting *) events = {0};
    struct map names = {0};
    size_t memory = 0;
    VEC_FOREACH (item, &sessions) {
        VEC_FOREACH (event, &(*item)->settings.perf_events) {
            bool added;
            if ((*item)->state == SESSION_RUNNING &&
                map_add(&names, event->name, strlen(event->name), &added) && added &&
                VEC_PUSH(&events, event))
                memory = MAX(memory, budget_perf(&(*item)->settings));
        }
    }
    if (events.count > 0 && own_descriptors)
        perf_start(events.items, events.count, memory);
    else if (events.count > 0)
        notes_add(LOG_LEVEL_WARN, "perf",
                  "perf events are off: they need descriptors that the host cannot close; allow "
                  "close_range in the seccomp profile");
    map_release(&names);
    VEC_RELEASE(&events);
}

/* When a session has started or stopped at `now`: each gets all states, and its own counts. */
static void restart_polls(uint64_t now)
{
    uint32_t rate = 0;
    VEC_FOREACH (item, &sessions)
        if ((*item)->state == SESSION_RUNNING && (*item)->settings.thread_time)
            rate = MAX(rate, (*item)->settings.rate);
    prepare_walks(now, false);
    thread_time_restart(rate ? NS_PER_S / rate : 0, now);
    perf_stop(now);
    perf_is_due = true;
}

/* The sources run at the highest rate and depth that any session wants. */
static void tune_sources(void)
{
    uint32_t rate = 0;
    uint32_t depth = 0;
    const struct settings *wants_names = NULL;
    VEC_FOREACH (item, &sessions) {
        const struct settings *settings = &(*item)->settings;
        if ((*item)->state == SESSION_RUNNING && settings->cpu_sampling) {
            rate = MAX(rate, settings->rate);
            depth = MAX(depth, settings->max_depth);
        }
        if ((*item)->state <= SESSION_RUNNING)
            wants_names = settings;
    }
    registry_configure(rate ? NS_PER_S / rate : 0, depth);
    if (wants_names && host.has_runtime)
        names_feed_start(budget_names_mb(wants_names), budget_queue(wants_names));
    else
        names_feed_stop();
}

static void start_and_stop(uint64_t now)
{
    bool changed = false;
    VEC_FOREACH (item, &sessions) {
        struct session *session = *item;
        if (session->state == SESSION_WAITING && now >= session->start_at) {
            session_start(session, &host, now);
            thread_names_forget();
            changed = true;
        } else if (session->state == SESSION_RUNNING && now >= session->stop_at) {
            session_stop(session, "stopped", 0, now);
            changed = true;
        }
    }
    if (changed) {
        tune_sources();
        restart_polls(now);
    }
}

/* Returns whether any stream is still open. */
static bool pump_streams(void)
{
    bool open = names_feed_pump();
    VEC_FOREACH (item, &sessions) {
        if (is_open(*item))
            session_pump_events(*item);
        open |= (*item)->events.stream != NULL;
    }
    port_sweep();
    return open;
}

static struct drain_result drain(uint64_t now, bool last)
{
    prepare_walks(now, last);
    unwind_refresh(now);
    struct drain_result result = drain_samples();
    uint64_t perf_lost = perf_take_lost();
    VEC_FOREACH (item, &sessions) {
        if (result.dropped && is_open(*item) && (*item)->settings.cpu_sampling)
            session_count_loss(*item, "sample_buffer_full", "samples", result.dropped);
        if (perf_lost && is_open(*item) && (*item)->settings.perf_events.count > 0)
            session_count_loss(*item, "perf_buffer_full", "samples", perf_lost);
    }
    return result;
}

static void look_after_threads(void)
{
    struct error error;
    if (sampler_shared.period_ns == 0)
        return;
    if (!discover_threads(&error))
        notes_add(LOG_LEVEL_INFO, "threads",
                  "only threads that pthread_create makes are sampled: %s; mount /proc for all",
                  error.message);
    if (registry_failure())
        notes_add(LOG_LEVEL_WARN, "timers",
                  "some threads are not sampled: cannot make a CPU timer: %s; check `ulimit -i`",
                  error_text(registry_failure()));
}

static void take_account(uint64_t now)
{
    next_account = now + NS_PER_S * (1 + registry_count() / THREADS_PER_ACCOUNT_SECOND);
    struct cpu_account account = cpu_account_read();
    VEC_FOREACH (item, &sessions)
        if ((*item)->state == SESSION_RUNNING)
            session_account(*item, &account, now);
    thread_names_settle(now, false, tell_thread_name);
    registry_trim();
}

static uint64_t next_due(const struct session *session, uint64_t now, bool busy)
{
    uint64_t round = busy || session->state == SESSION_STOPPING ? BUSY_ROUND_NS : QUIET_ROUND_NS;
    uint64_t next = now + MIN(round, session->settings.flush_interval_ns);
    switch (session->state) {
    case SESSION_WAITING:
        return MIN(now + QUIET_ROUND_NS, session->start_at);
    case SESSION_RUNNING:
        return MIN(next, session->stop_at);
    case SESSION_STOPPING:
        return next;
    default:
        return UINT64_MAX;
    }
}

uint64_t sessions_run_round(void)
{
    uint64_t now = clock_now();
    start_and_stop(now);
    look_after_threads();
    bool streaming = pump_streams();
    struct drain_result drained = drain(now, false);
    if (now >= next_account)
        take_account(clock_now());

    uint64_t lag = streaming ? RUNTIME_LAG_NS : SAMPLE_LAG_NS;
    lag = MAX(lag, thread_time_lag());
    uint64_t horizon = MIN(now - MIN(lag, now), drained.oldest_waiting);
    bool busy = drained.delivered > 0 || drained.oldest_waiting != UINT64_MAX;
    uint64_t next = streaming ? now + QUIET_ROUND_NS : UINT64_MAX;
    VEC_FOREACH (item, &sessions) {
        struct session *session = *item;
        if (session->state == SESSION_STOPPING &&
            ((!session->events.stream && horizon > session->stopped_at) ||
             now > session->stopped_at + LONGEST_STOP_NS))
            session_close(session);
        if (is_open(session))
            session_advance(session, horizon, now);
        uint64_t due = next_due(session, now, busy);
        next = MIN(next, due);
    }
    reclaim_run();
    return next;
}

uint64_t sessions_poll(bool own_descriptors)
{
    if (perf_is_due)
        start_perf(own_descriptors);
    perf_is_due = false;
    uint64_t now = clock_now();
    prepare_walks(now, false);
    uint64_t threads_due = thread_time_poll(now);
    uint64_t perf_due = perf_poll(now);
    return MIN(threads_due, perf_due);
}

void sessions_set_host(const struct host *new_host)
{
    host = *new_host;
}

bool sessions_add(struct settings *settings)
{
    struct session *session = malloc(sizeof *session);
    if (!session || !VEC_PUSH(&sessions, session)) {
        free(session);
        return false;
    }
    uint64_t now = clock_now();
    session_init(session, (uint32_t)sessions.count, settings, now);
    next_account = now + NS_PER_S;
    start_and_stop(now);
    tune_sources();
    return session->state != SESSION_ENDED;
}

void sessions_stop(void)
{
    VEC_FOREACH (item, &sessions) {
        (*item)->stop_at = 0;
        if ((*item)->state == SESSION_WAITING)
            (*item)->state = SESSION_ENDED;
    }
    tune_sources();
}

static void await_streams(struct bell *bell, uint64_t deadline)
{
    names_feed_stop();
    while (pump_streams() && clock_now() < deadline)
        bell_wait(bell, deadline);
}

void sessions_finish(const char *how, int code, struct bell *bell, uint64_t deadline)
{
    registry_configure(0, 0);
    uint64_t now = clock_now();
    VEC_FOREACH (item, &sessions)
        if ((*item)->state == SESSION_RUNNING)
            session_stop(*item, how, code, now);
    restart_polls(now);
    await_streams(bell, deadline);
    names_feed_abandon();
    drain(clock_now(), true);
    thread_names_settle(now, true, tell_thread_name);
    VEC_FOREACH (item, &sessions)
        if (is_open(*item))
            session_close(*item);
}

void sessions_carry_on(void)
{
    uint64_t now = clock_now();
    VEC_FOREACH (item, &sessions)
        if ((*item)->state == SESSION_ENDED && (*item)->how && now < (*item)->stop_at)
            (*item)->state = SESSION_WAITING;
    tune_sources();
}

void sessions_pause(struct bell *bell, uint64_t deadline)
{
    uint64_t now = clock_now();
    prepare_walks(now, false);
    perf_stop(now);
    perf_is_due = true;
    if (!port_has_met_runtime()) {
        names_feed_abandon();
    } else if (names_feed_pump()) {
        notes_add(LOG_LEVEL_WARN, "runtime_gap",
                  "some of the runtime's events are missing and not counted: the agent stops "
                  "while the host changes its user or namespaces");
    }
    VEC_FOREACH (item, &sessions)
        feed_stop(&(*item)->events);
    await_streams(bell, deadline);
    names_feed_abandon();
    VEC_FOREACH (item, &sessions)
        feed_abandon(&(*item)->events);
}

void sessions_resume(void)
{
    VEC_FOREACH (item, &sessions)
        if ((*item)->state == SESSION_RUNNING && host.has_runtime)
            session_start_events(*item);
    tune_sources();
}
