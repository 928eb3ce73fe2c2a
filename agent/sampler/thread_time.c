#include "agent/sampler/thread_time.h"

#include <errno.h>
#include <sys/prctl.h>

#include "agent/core/notes.h"
#include "agent/core/task_files.h"
#include "agent/sampler/call_names.h"
#include "agent/sampler/drain.h"
#include "agent/sampler/state_ledger.h"
#include "agent/sampler/thread.h"
#include "agent/unwind/walk_start.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

#define SHORTEST_PERIOD_NS NS_PER_MS
#define LONGEST_PERIOD_NS (250 * NS_PER_MS)
/* Blocked time that has eluded the polls for this long is not going to get a stack. */
#define LONGEST_UNSEEN_NS (60 * NS_PER_MS)
/* A longer lag would put more than two seconds at the mercy of a SIGKILL. */
#define LONGEST_LAG_NS (700 * NS_PER_MS)
/* A stack that came before its methods' names is walked once more, if the wait lasts this long. */
#define SECOND_WALK_NS (2 * NS_PER_S)
/* Sleepers take turns, so that together they cost one read of a clock in this time. */
#define SLEEPER_TURN_NS (250 * NS_PER_US)
enum {
    /* The polls' share of a core, and of its age by which a wait's end may be missed. */
    COST_DIVISOR = 25,
    AGE_DIVISOR = 4,
};

struct watched {
    pid_t tid; /* 0: none */
    uint32_t generation;
    uint32_t label;       /* at the last look */
    uint64_t due;         /* of the next look at a sleeper */
    uint64_t sampled_cpu; /* a change says that it has run */
    bool walked_twice;
    struct ledger ledger;
};

/* What one look at a thread found. */
struct sighting {
    struct reading reading;
    struct walk_start stack;
    const char *call;
};

static VEC(struct watched) threads; /* by slot */
static uint64_t period;
static uint64_t next_poll;
static uint64_t poll_gap;
static uint64_t sleeper_gap;

static const struct walk_start no_stack = {
    .walk = {.frame_count = 1, .end = WALK_ROOT},
    .leaf = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED),
};

static void note_failure(const char *topic, const char *missing, const char *file, pid_t tid)
{
    int code = errno;
    /* The thread has just ended, or the host has used up the descriptors for a moment. */
    if (code == ESRCH || code == EMFILE || code == ENFILE || thread_cpu_time(tid) == 0)
        return;
    const char *remedy = "it needs /proc, and a kernel that has this file";
    if (code != ENOENT && prctl(PR_GET_DUMPABLE) != 1)
        remedy = "the process is not dumpable, as after a change of user or with file "
                 "capabilities; prctl(PR_SET_DUMPABLE, 1) allows it";
    notes_add_about(NOTE_OF_THREAD_TIME, LOG_LEVEL_WARN, topic,
                    "%s: cannot read /proc/self/task/TID/%s: %s; %s", missing, file,
                    error_text(code), remedy);
}

static void read_schedule(pid_t tid, struct reading *reading)
{
    /* Where this is not known, the thread may always have slept. */
    struct task_switches switches = {reading->sleeps + 1, reading->preemptions};
    task_read_switches(tid, &switches);
    reading->sleeps = switches.sleeps;
    reading->preemptions = switches.preemptions;

    struct task_schedule schedule;
    if (!task_read_schedule(tid, &schedule)) {
        note_failure("ready_time", "waiting for a CPU counts as blocked", "schedstat", tid);
        return;
    }
    reading->ready_ns = schedule.ready_ns;
    reading->turns = schedule.turns;
}

/* The thread's clock was `cpu` just before. False where it has ended. */
static bool look_at(const struct watched *thread, struct stack_bounds bounds, uint64_t cpu,
                    struct sighting *sighting)
{
    const struct reading *last = &thread->ledger.last;
    struct reading *reading = &sighting->reading;
    *sighting = (struct sighting){.reading = *last, .stack = no_stack, .call = ""};
    struct task_wait wait;
    enum task_activity activity = task_read_activity(thread->tid, &wait);
    if (activity == TASK_UNKNOWN)
        note_failure("blocked_stacks", "blocked threads have no stacks", "syscall", thread->tid);
    /* A main thread that has ended stays until the process does, with no registers. */
    if (activity == TASK_BLOCKED && wait.registers.pc == 0)
        return false;
    if (activity == TASK_BLOCKED) {
        sighting->stack = walk_start_blocked(&wait.registers, bounds);
        sighting->call = call_name(wait.call);
    }
    read_schedule(thread->tid, reading);
    reading->time = clock_now();
    reading->cpu_ns = thread_cpu_time(thread->tid);

    /* The copy is of that wait only if the thread has not run meanwhile. */
    reading->blocked =
        reading->cpu_ns == cpu &&
        (activity == TASK_BLOCKED || (activity == TASK_UNKNOWN && cpu == last->cpu_ns));
    if (!reading->blocked) {
        saved_stack_free(sighting->stack.saved);
        sighting->stack = no_stack;
    }
    return reading->cpu_ns != 0 && reading->cpu_ns >= last->cpu_ns;
}

/* `sighting` is for STRETCH_SEEN, which takes over its stack. */
static void report(const struct watched *thread, const struct changes *changes,
                   const struct sighting *sighting)
{
    static const uint8_t states[] = {
        [STRETCH_NONE] = SELFTRACE_THREAD_GONE,    [STRETCH_RUNNING] = SELFTRACE_THREAD_RUNNING,
        [STRETCH_WAKING] = SELFTRACE_THREAD_READY, [STRETCH_PREEMPTED] = SELFTRACE_THREAD_READY,
        [STRETCH_SEEN] = SELFTRACE_THREAD_BLOCKED, [STRETCH_UNSEEN] = SELFTRACE_THREAD_BLOCKED,
    };
    for (unsigned i = 0; i < changes->count; i++) {
        enum stretch stretch = changes->items[i].stretch;
        struct sample sample = {.kind = SAMPLE_THREAD_STATE,
                                .time = changes->items[i].time,
                                .thread_id = (uint32_t)thread->tid,
                                .label = thread->label,
                                .state = states[stretch],
                                .waking = stretch == STRETCH_WAKING,
                                .what = ""};
        struct walk_start stack = {.walk.end = WALK_ROOT};
        if (stretch == STRETCH_UNSEEN) {
            stack = no_stack;
        } else if (stretch == STRETCH_SEEN && sighting) {
            stack = sighting->stack;
            sample.what = sighting->call;
            sample.blocked_cpu = sighting->reading.cpu_ns;
            sample.stack_time = sighting->reading.time;
        }
        sample.frames = &stack.leaf;
        drain_add(&sample, &stack.walk, stack.saved);
    }
}

static void stop_watching(struct watched *thread, uint64_t now)
{
    struct changes changes = {0};
    ledger_close(&thread->ledger, now, &changes);
    report(thread, &changes, NULL);
    thread->tid = 0;
}

/* Returns false where the thread has ended. */
static bool check(struct watched *thread, const struct sampled_thread *slot, uint64_t now)
{
    struct ledger *ledger = &thread->ledger;
    thread->sampled_cpu = slot->sampled_cpu;
    uint64_t cpu = thread_cpu_time(thread->tid);
    bool still = ledger->last.blocked && cpu == ledger->last.cpu_ns;
    if (still) {
        ledger_see_still(ledger, now);
        uint64_t age = now - MIN(ledger->last.time, now);
        thread->due = now + MIN(age / AGE_DIVISOR, sleeper_gap);
        if (thread->walked_twice || age < SECOND_WALK_NS ||
            ledger->last.time > drain_newest_hurried())
            return true;
    }
    thread->walked_twice = still;
    struct sighting sighting;
    if (!look_at(thread, slot->bounds, cpu, &sighting))
        return false;
    thread->due = 0;
    thread->label = slot->label;
    struct changes changes = {0};
    if (ledger->open == STRETCH_NONE)
        ledger_init(ledger, &sighting.reading, &changes);
    else
        ledger_update(ledger, &sighting.reading, &changes);
    if (!sighting.reading.blocked && ledger->unseen > (int64_t)MAX(LONGEST_UNSEEN_NS, 5 * poll_gap))
        ledger_write_off(ledger, &changes);
    report(thread, &changes, &sighting);
    return true;
}

static void poll_slot(struct watched *thread, const struct sampled_thread *slot, uint64_t now)
{
    uint32_t generation = slot->generation;
    pid_t tid = slot->tid;
    if (thread->tid && (thread->tid != tid || thread->generation != generation))
        stop_watching(thread, now);
    if (tid == 0)
        return;
    if (thread->tid == 0)
        *thread = (struct watched){.tid = tid, .generation = generation};
    if ((now < thread->due && thread->sampled_cpu == slot->sampled_cpu) || check(thread, slot, now))
        return;
    if (thread->ledger.open != STRETCH_NONE)
        stop_watching(thread, now);
    thread->tid = 0;
}

static void poll_threads(uint64_t now)
{
    uint32_t slot_count = sampler_shared.slot_count;
    while (threads.count < slot_count && VEC_PUSH(&threads, (struct watched){0}))
        continue;
    if (threads.count < slot_count)
        notes_add_about(NOTE_OF_THREAD_TIME, LOG_LEVEL_WARN, "thread_time",
                        "some threads have no states: out of memory");
    uint64_t sleepers = 0;
    for (uint32_t i = 0; i < threads.count; i++) {
        poll_slot(&threads.items[i], thread_slot(i), now);
        sleepers += threads.items[i].tid && threads.items[i].ledger.last.blocked;
    }
    /* Less than a period means every poll, which costs next to nothing more. */
    sleeper_gap = sleepers * SLEEPER_TURN_NS > period ? sleepers * SLEEPER_TURN_NS : 0;
}

/* From a half to one and a half of `gap`, so that polls do not fall in step with the host. */
static uint64_t jitter(uint64_t gap)
{
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return gap / 2 + (state >> 33) % gap;
}

uint64_t thread_time_poll(uint64_t now)
{
    if (period == 0)
        return UINT64_MAX;
    if (now < next_poll)
        return next_poll;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    poll_threads(now);
    uint64_t affordable = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * COST_DIVISOR;
    /* Averaged, so that the first walk through new code leaves no hole. */
    poll_gap = (7 * poll_gap + MIN(affordable, LONGEST_PERIOD_NS)) / 8;
    next_poll = now + jitter(MAX(poll_gap, period));
    return next_poll;
}

void thread_time_restart(uint64_t period_ns, uint64_t now)
{
    for (uint32_t i = 0; i < threads.count; i++) {
        struct watched *thread = &threads.items[i];
        if (thread->tid && thread->generation == thread_slot(i)->generation)
            check(thread, thread_slot(i), now);
        if (thread->tid)
            stop_watching(thread, now);
    }
    VEC_RELEASE(&threads);
    period = period_ns ? MIN(MAX(period_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS) : 0;
    next_poll = poll_gap = sleeper_gap = 0;
}

uint64_t thread_time_lag(void)
{
    if (period == 0)
        return 0;
    return MIN(LONGEST_UNSEEN_NS + sleeper_gap + 6 * MAX(poll_gap, period), LONGEST_LAG_NS);
}
