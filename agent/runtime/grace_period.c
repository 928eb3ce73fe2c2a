#include "agent/runtime/grace_period.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/core/task_files.h"
#include "lib/base/clock.h"
#include "lib/proc/tasks.h"

/* A starved thread must not hold up an exit, but thousands take seconds to have their turns. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)
#define WAIT_FOR_A_RUNNER_NS (20 * NS_PER_MS)
#define LONGEST_PAGE_FAULT_NS (200 * NS_PER_MS)
#define ENOUGH_CPU_NS (200 * NS_PER_US)
#define SAME_OCCASION_NS (100 * NS_PER_US)

struct runner {
    pid_t tid; /* 0 once it has blocked */
    uint64_t cpu_ns;
};

/* Running, waiting for a CPU, or waiting for a page. */
static bool is_under_way(pid_t tid, uint64_t since, size_t runners)
{
    char state = task_read_state(tid);
    uint64_t patience = state == 'R'   ? LONGEST_WAIT_NS + runners * WAIT_FOR_A_RUNNER_NS
                        : state == 'D' ? LONGEST_PAGE_FAULT_NS
                                       : 0;
    return clock_now() - since < patience;
}

static void wait_for_runners(uint64_t since)
{
    VEC(struct runner) runners = {0};
    pid_t self = gettid();
    task_list tasks = {0};
    tasks_list(&tasks);
    VEC_FOREACH (tid, &tasks)
        if (*tid != self && is_under_way(*tid, since, tasks.count))
            (void)VEC_PUSH(&runners, (struct runner){.tid = *tid});
    VEC_RELEASE(&tasks);
    /* Twice, since a hypervisor's pause can count as CPU time. */
    for (int turn = 0; turn < 2; turn++) {
        VEC_FOREACH (runner, &runners)
            runner->cpu_ns = runner->tid ? thread_cpu_time(runner->tid) : 0;
        VEC_FOREACH (runner, &runners)
            while (runner->tid && thread_cpu_time(runner->tid) - runner->cpu_ns < ENOUGH_CPU_NS) {
                if (is_under_way(runner->tid, since, runners.count))
                    usleep(ENOUGH_CPU_NS / NS_PER_US);
                else
                    runner->tid = 0;
            }
    }
    VEC_RELEASE(&runners);
}

bool grace_period_is_possible(void)
{
    return task_read_state(gettid()) == 'R' && thread_cpu_time(gettid()) > 0;
}

void grace_period_wait(int session)
{
    static _Atomic uint64_t last_end;
    static atomic_int last_subject;
    uint64_t now = clock_now();
    if (atomic_exchange(&last_subject, session) != session || now - last_end > SAME_OCCASION_NS)
        wait_for_runners(now);
    last_end = clock_now();
}
