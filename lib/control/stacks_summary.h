/* What the stacks of one moment add up to: groups of equal ones, and deadlocks. */
#pragma once

#include "lib/control/stacks.h"

/* Indexes of threads. */
struct stacks_set {
    VEC(uint32_t) threads;
};

struct stacks_summary {
    /* Threads with the same state, frames and lock holder. Those that matter most come first. */
    VEC(struct stacks_set) groups;
    /* Each thread of one waits for a lock that the next holds, and the last for the first. */
    VEC(struct stacks_set) deadlocks;
};

/* False without memory. Release `summary` either way. */
bool stacks_summary_init(struct stacks_summary *summary, const struct stacks *stacks);
void stacks_summary_release(struct stacks_summary *summary);
/* "running", "blocked" or "unknown". */
const char *stacks_state_name(uint8_t state);
