/*
 * Who holds a SemaphoreSlim. It has no owner, so the IL of each waiting method is asked: one that
 * has waited for a field's semaphore before its await, and releases it after, holds it. A Heap
 * dump has no IL unless the assembly is where the process had it.
 */
#pragma once

#include "cli/dump/awaits.h"

#define SEMAPHORE_TYPE "System.Threading.SemaphoreSlim"

/* Set `process`, and zero the rest. */
struct semaphores {
    struct dump_process *process;
    struct map waiters; /* by the task of each, its semaphore */
    struct map holds;   /* by a state machine's type and state, the ways to what it holds */
    struct map holders; /* by a semaphore and a state machine's fields */
    struct map taken;   /* by semaphore, how many holders are known */
    struct map slots;   /* by semaphore, how many the IL gave it */
    struct map stores;  /* see semaphore_slots.h */
};

void semaphores_add(struct semaphores *semaphores, uint64_t semaphore);
/* Or 0. */
uint64_t semaphores_of_waiter(const struct semaphores *semaphores, uint64_t task);
/* Adds to the stack's `held`, for its last frame. Call it after all were added. */
void semaphores_note_held(struct semaphores *semaphores, struct await_stack *stack,
                          uint64_t machine, uint64_t fields, int32_t state);
/* Fills in `holder`, `holding_frame` and `is_deadlocked`. */
void semaphores_judge(struct semaphores *semaphores, await_stacks *stacks);
