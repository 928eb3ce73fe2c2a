#include "agent/session/ending.h"

#include "agent/session/collector.h"
#include "agent/session/collector_thread.h"
#include "agent/session/features.h"
#include "agent/session/sessions.h"
#include "lib/base/clock.h"

/* The disk's share, where it has a trigger's snapshot to take. */
#define SNAPSHOT_NS (5 * NS_PER_S)

static const struct ending_limits limits_of[] = {
    [ENDING_EXIT] = {"exit", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
    [ENDING_QUICK_EXIT] = {"exit", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
    [ENDING_SIGNAL] = {"signal", 450 * NS_PER_MS, 600 * NS_PER_MS, 900 * NS_PER_MS},
    [ENDING_EXEC] = {"exec", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
    [ENDING_STOPPED] = {"stopped", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
};

/* The event that fires a trigger may be the runtime's last, and a crash often meets a busy CPU. */
static const struct ending_limits crash_with_triggers = {"signal", 1500 * NS_PER_MS,
                                                         600 * NS_PER_MS, 4 * NS_PER_S};

/* The thread that moves `host_phase` from PHASE_TRACING writes the ending and its code. */
static enum ending ending_wanted;
static int ending_code;
static struct bell finished;
static _Atomic uint64_t extended_until; /* written by the collector */
static atomic_bool has_had_triggers;
static bool awaits_snapshot; /* the collector's */

const struct ending_limits *ending_limits(enum ending ending)
{
    return &limits_of[ending];
}

static const struct ending_limits *limits_for(enum ending ending, int code)
{
    bool is_crash = ending == ENDING_SIGNAL && features.signal_is_crash(code);
    return is_crash && has_had_triggers ? &crash_with_triggers : &limits_of[ending];
}

void ending_expect_triggers(void)
{
    has_had_triggers = true;
}

bool ending_is_wanted(void)
{
    return host_phase == PHASE_FINISH_WANTED;
}

int ending_crash_signal(void)
{
    return ending_is_wanted() && ending_wanted == ENDING_SIGNAL &&
                   features.signal_is_crash(ending_code)
               ? ending_code
               : 0;
}

void ending_extend(uint64_t deadline)
{
    extended_until = deadline + limits_of[ending_wanted].total_ns;
}

void ending_await_snapshot(void)
{
    awaits_snapshot = true;
    ending_extend(clock_now() + SNAPSHOT_NS);
}

void ending_close_traces(void)
{
    const struct ending_limits *limits = limits_for(ending_wanted, ending_code);
    collector.loader->hurry_runtime(true);
    sessions_finish(limits->how, ending_code, clock_now() + limits->runtime_ns);
    collector.loader->hurry_runtime(false);
    uint64_t deadline = clock_now() + (awaits_snapshot ? SNAPSHOT_NS : limits->disk_ns);
    if (awaits_snapshot)
        ending_extend(deadline);
    output_writer_stop(deadline);
    sessions_reap();
    features.control.close(deadline);
    extended_until = 0;
    atomic_compare_exchange_strong(&host_phase, &(enum phase){PHASE_FINISH_WANTED}, PHASE_FINISHED);
    bell_ring(&finished);
}

void ending_finish(enum ending ending, int code)
{
    uint64_t deadline = clock_now() + limits_for(ending, code)->total_ns;
    if (atomic_compare_exchange_strong(&host_phase, &(enum phase){PHASE_TRACING}, PHASE_CLAIMED)) {
        ending_wanted = ending;
        ending_code = code;
        host_phase = PHASE_FINISH_WANTED;
        bell_ring(&collector.bell);
    }
    /* The bell wakes one thread, and several may be ending the process. */
    for (uint64_t now = clock_now();
         !collector.absent && host_phase != PHASE_FINISHED && host_phase != PHASE_TRACING &&
         (now < deadline || now < extended_until);
         now = clock_now())
        bell_wait(&finished, now + 10 * NS_PER_MS);
    /* ThreadSanitizer fails a program that leaves a thread unjoined. */
    if (ending == ENDING_EXIT)
        agent_thread_drop_spares();
}

void ending_call_off(void)
{
    if (ending_wanted != ENDING_EXEC && ending_wanted != ENDING_STOPPED)
        return;
    collector.restarting = true;
    host_phase = PHASE_TRACING;
    bell_ring(&collector.bell);
    collector_await_streams();
}
