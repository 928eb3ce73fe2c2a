/*
 * Which threads are sampled. One lock guards the slots' owners; no other lock of ours is taken
 * under it, and no signal handler takes it.
 */
#pragma once

#include "agent/sampler/thread.h"

/* On the thread itself: see struct agent_api. */
struct sampled_thread *registry_begin(bool blocked);
void registry_end(struct sampled_thread *thread);
/* A NULL thread is the caller, which was found without the hook. */
void registry_block(struct sampled_thread *thread, bool blocked);
void registry_forbid(struct sampled_thread *thread);
stack_t registry_signal_stack(struct sampled_thread *thread);

/* For the collector, or for any one thread while there is no collector. */

/* A period of 0 stops every timer. */
void registry_configure(uint64_t period_ns, uint32_t max_depth);
bool registry_has(pid_t tid);
size_t registry_count(void);
/* Adds a thread that did not come through the hook. */
void registry_add(pid_t tid, struct stack_bounds bounds, bool blocked);
/*
 * Calls `visit` for each thread, under the lock; returning false removes one that is not hooked.
 * Returns the CPU time that the samples of all other threads, which have ended, stood for.
 */
uint64_t registry_visit(bool (*visit)(struct sampled_thread *thread, void *context), void *context);
/* Gives the memory of free slots back to the kernel. */
void registry_trim(void);
/* Why a thread could not be given a timer, as an errno value; or 0. */
int registry_failure(void);
