#include "agent/session/sources.h"

#include "agent/code/finalizer.h"
#include "agent/code/managed_lookup.h"
#include "agent/code/own_runtime.h"
#include "agent/core/budget.h"
#include "agent/core/notes.h"
#include "agent/kernel/perf.h"
#include "agent/kernel/user_events.h"
#include "agent/native/native_memory.h"
#include "agent/runtime/diagnostics_switch.h"
#include "agent/runtime/held_start.h"
#include "agent/runtime/names_feed.h"
#include "agent/sampler/discover.h"
#include "agent/sampler/registry.h"
#include "agent/sampler/thread_names.h"
#include "agent/sampler/thread_time.h"
#include "agent/session/sessions.h"
#include "agent/session/thread_stacks.h"
#include "lib/base/clock.h"
#include "lib/base/gvisor.h"
#include "lib/base/map.h"
#include "lib/events/selftrace_events.h"

/* An account reads every thread's clock, so with many threads it is taken less often. */
enum {
    THREADS_PER_ACCOUNT_SECOND = 256
};

static uint64_t round_time;
static uint64_t next_account;
static bool perf_is_due; /* to be started, which only the collector may do */
static bool timers_wanted;
static bool timers_forbidden;
static bool has_fallen_back; /* to events for all managed names */
static bool has_churn;       /* so that events help memory out */

static void tell_thread_name(uint32_t thread_id, const char *name)
{
    SESSIONS_FOREACH (session)
        if (session_is_open(session))
            output_thread_name(session->output, thread_id, name);
}

static bool wants_sample(const struct settings *settings, const struct sample *sample)
{
    if (sample->kind == SAMPLE_NATIVE_ALLOCATION)
        return settings->native_memory;
    if (sample->kind != SAMPLE_PERF)
        return sample->kind == SAMPLE_CPU ? settings->cpu_sampling : settings->thread_time;
    VEC_FOREACH (event, &settings->perf_events)
        if (strcmp(event->name, sample->what) == 0)
            return true;
    return false;
}

static void deliver_sample(const struct sample *sample)
{
    struct sample settled;
    if (sample->kind == SAMPLE_NATIVE_ALLOCATION) {
        settled = native_memory_settle(sample);
        sample = &settled;
    }
    thread_names_see(sample->thread_id, round_time, tell_thread_name);
    if (sample->kind == SAMPLE_CPU) {
        user_events_sample(sample);
        thread_stacks_offer(sample);
    }
    SESSIONS_FOREACH (session)
        if (session_is_open(session) && wants_sample(&session->settings, sample))
            session_take_sample(session, sample);
}

/* Before anything that walks a stack. */
static void prepare_walks(uint64_t now, bool last)
{
    struct drain_options options = {.now = now, .last = last, .deliver = deliver_sample};
    const struct settings *for_stacks = thread_stacks_needs();
    if (for_stacks) {
        options.max_depth = for_stacks->max_depth;
        options.memory_limit = budget_walks(for_stacks);
    }
    SESSIONS_FOREACH (session) {
        if (session_is_open(session)) {
            options.max_depth = MAX(options.max_depth, session->settings.max_depth);
            options.memory_limit = MAX(options.memory_limit, budget_walks(&session->settings));
        }
    }
    options.max_depth = MAX(options.max_depth, native_memory_depth());
    round_time = now;
    drain_configure(&options);
}

/* An event that several sessions want has the period of the first. */
static void start_perf(bool own_descriptors)
{
    VEC(const struct perf_event_setting *) events = {0};
    struct map names = {0};
    size_t memory = 0;
    SESSIONS_FOREACH (session) {
        VEC_FOREACH (event, &session->settings.perf_events) {
            bool added;
            if (session->state == SESSION_RUNNING &&
                map_add(&names, event->name, strlen(event->name), &added) && added &&
                VEC_PUSH(&events, event))
                memory = MAX(memory, budget_perf(&session->settings));
        }
    }
    if (events.count > 0 && own_descriptors)
        perf_start(events.items, events.count, memory);
    else if (events.count > 0)
        notes_add_about(
            NOTE_OF_PERF, LOG_LEVEL_WARN, "perf",
            "perf events are off: they need descriptors that the host cannot close; allow "
            "close_range in the seccomp profile");
    map_release(&names);
    VEC_RELEASE(&events);
}

void sources_pause(uint64_t now)
{
    prepare_walks(now, false);
    perf_stop(now);
    perf_is_due = true;
}

void sources_restart_polls(uint64_t now)
{
    uint32_t rate = 0;
    SESSIONS_FOREACH (session)
        if (session->state == SESSION_RUNNING && session->settings.thread_time)
            rate = MAX(rate, session->settings.rate);
    prepare_walks(now, false);
    thread_time_restart(rate ? NS_PER_S / rate : 0, now);
    sources_pause(now);
}

void sources_tune(void)
{
    const struct settings *wants_names = thread_stacks_needs();
    uint32_t rate = wants_names ? wants_names->rate : 0;
    uint32_t depth = wants_names ? wants_names->max_depth : 0;
    SESSIONS_FOREACH (session) {
        const struct settings *settings = &session->settings;
        if (session->state == SESSION_RUNNING && settings->cpu_sampling) {
            rate = MAX(rate, settings->rate);
            depth = MAX(depth, settings->max_depth);
        }
        if (session->state <= SESSION_RUNNING)
            wants_names = settings;
    }
    if (rate != 0 && gvisor_is_kernel()) {
        notes_add(LOG_LEVEL_WARN, "timers",
                  "no CPU samples are taken, since " GVISOR_LACK "; profile it outside gVisor");
        rate = 0;
    }
    timers_wanted = rate != 0;
    if (timers_wanted && timers_forbidden)
        notes_add(LOG_LEVEL_WARN, "signal",
                  "no samples are taken while the host has a handler of its own for SIGURG; "
                  "preload the agent to share the signal");
    registry_configure(rate && !timers_forbidden ? NS_PER_S / rate : 0, depth);
    if (wants_names)
        held_start_note_session();
    if (wants_names && sessions_host()->has_runtime && (has_fallen_back || has_churn))
        names_feed_start(has_fallen_back ? NAMES_OF_ALL : NAMES_OF_FREED_CODE,
                         budget_names_mb(wants_names), budget_queue(wants_names));
    else
        names_feed_stop();
}

void sources_meet_runtime(void)
{
    if (sessions_host()->flags & SELFTRACE_CHUNK_DOTNET)
        own_runtime_expect();
    finalizer_quiet_since();
    SESSIONS_FOREACH (session)
        if (session->settings.runtime_providers.count > 0 || own_runtime_failure())
            diagnostics_note_lack();
    if (has_churn != managed_lookup_sees_churn()) {
        has_churn = !has_churn;
        sources_tune();
    }
    if (has_fallen_back || !own_runtime_failure())
        return;
    has_fallen_back = true;
    notes_add(LOG_LEVEL_WARN, "runtime_layout", "%s: the runtime's memory is not as expected (%s)",
              sessions_host()->has_runtime
                  ? "managed frames are named from events, which costs more"
                  : "managed frames lack names",
              own_runtime_failure());
    sources_tune();
}

bool sources_want_timers(void)
{
    return timers_wanted;
}

void sources_allow_timers(bool allowed)
{
    if (timers_forbidden == !allowed)
        return;
    timers_forbidden = !allowed;
    sources_tune();
}

struct drain_result sources_drain(uint64_t now, bool last)
{
    prepare_walks(now, last);
    unwind_refresh(now);
    uint64_t native_lost = native_memory_drain(now);
    struct drain_result result = drain_samples();
    native_memory_sweep();
    if (last)
        thread_names_settle(now, true, tell_thread_name);
    uint64_t perf_lost = perf_take_lost();
    SESSIONS_FOREACH (session) {
        if (result.dropped && session_is_open(session) && session->settings.cpu_sampling)
            session_count_loss(session, "sample_buffer_full", "samples", result.dropped);
        if (native_lost && session_is_open(session) && session->settings.native_memory)
            session_count_loss(session, "native_buffer_full", "samples", native_lost);
        if (perf_lost && session_is_open(session) && session->settings.perf_events.count > 0)
            session_count_loss(session, "perf_buffer_full", "samples", perf_lost);
    }
    return result;
}

void sources_find_threads(bool even_unsampled)
{
    struct error error;
    if (sampler_shared.period_ns == 0 && !even_unsampled)
        return;
    if (!discover_threads(&error))
        notes_add(LOG_LEVEL_INFO, "threads",
                  "only threads that pthread_create makes are sampled: %s; mount /proc for all",
                  error.message);
    if (registry_failure())
        notes_add(LOG_LEVEL_WARN, "timers",
                  "some threads are not sampled: cannot make a CPU timer and its buffer: %s; "
                  "check `ulimit -i` and `ulimit -v`",
                  error_text(registry_failure()));
}

void sources_account(uint64_t now)
{
    if (now < next_account)
        return;
    bool is_first = next_account == 0;
    now = clock_now();
    next_account = now + NS_PER_S * (1 + registry_count() / THREADS_PER_ACCOUNT_SECOND);
    if (is_first)
        return;
    struct cpu_account account = {0};
    SESSIONS_FOREACH (session) {
        if (session->state != SESSION_RUNNING)
            continue;
        if (account.process_ns == 0)
            account = cpu_account_read();
        session_account(session, &account, now);
    }
    thread_names_settle(now, false, tell_thread_name);
    registry_trim();
}

uint64_t sources_poll(bool own_descriptors)
{
    if (perf_is_due)
        start_perf(own_descriptors);
    perf_is_due = false;
    /* A stack's dynamic methods are named only if the finalizer was seen before it was taken. */
    finalizer_quiet_since();
    uint64_t now = clock_now();
    prepare_walks(now, false);
    uint64_t threads_due = thread_time_poll(now);
    uint64_t perf_due = perf_poll(now);
    return MIN(threads_due, perf_due);
}
