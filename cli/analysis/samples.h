/* Weighs one run's samples onto a table of stacks. */
#pragma once

#include "cli/analysis/process.h"
#include "cli/analysis/stacks.h"

/* Set the first two members, and the next two from each file's header. Zero the rest. */
struct samples {
    struct stack_table *table;
    struct process *process;
    double ns_per_tick;
    uint64_t period_ns;
    struct map threads; /* an entry's index is that of the thread's last sample */
    VEC(struct last_sample) last;
};

struct last_sample {
    uint64_t timestamp;
    uint32_t stack;
    bool in_managed_code;
};

/* False for any other event, and for the ThreadSample events that only mirror `cpu` ones. */
static inline bool samples_want(const struct samples *samples, enum event_role role)
{
    const struct process *process = samples->process;
    return role == ROLE_CPU_SAMPLE || (role == ROLE_THREAD_SAMPLE && process->cpu_samples == 0 &&
                                       process->info.sample_rate == 0);
}

/* Takes a wanted event, whose stack has this id in the table. False without memory. */
bool samples_take(struct samples *samples, enum event_role role, const struct nettrace_event *event,
                  uint32_t stack);
/* Marks a gap in the trace, whose time is charged to nobody. */
void samples_break(struct samples *samples);
/* Forgets the samples so far, in order to weigh them again onto `table`. */
void samples_restart(struct samples *samples, struct stack_table *table);
void samples_release(struct samples *samples);

/* Rounded, and at most the largest value. */
static inline uint64_t samples_ticks_to_ns(const struct samples *samples, uint64_t ticks)
{
    double ns = (double)ticks * samples->ns_per_tick + 0.5;
    return ns < 0x1p63 ? (uint64_t)ns : INT64_MAX;
}
