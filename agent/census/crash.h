/*
 * The stack of a thread that has a fatal signal. From outside, that thread is seen only as it waits
 * in our handler, often on a signal stack.
 */
#pragma once

#include <sys/types.h>

#include "agent/census/census.h"

/* On that thread: see struct agent_api. */
void crash_show(const void *context);
/* Or 0. */
pid_t crash_thread(void);
/* For the collector. Returns the frames of `sample`, for the caller to free, or NULL for none. */
uint64_t *crash_walk(uint32_t max_depth, struct sample *sample);
/* Gives the census that stack. Returns the thread's id, or 0 for none. */
pid_t crash_offer(struct census *census);
