/*
 * Polls the host's threads for their states, and for the stacks of those that are blocked. It never
 * signals one. The states go to drain_add. For the collector only.
 */
#pragma once

#include <stdint.h>

/* Ends every thread's series of states at `now`, and starts anew unless the period is 0. */
void thread_time_restart(uint64_t period_ns, uint64_t now);
/* Polls if that is due. Returns when it next is, or UINT64_MAX. */
uint64_t thread_time_poll(uint64_t now);
/* How far back in time a state that is yet to come may begin. */
uint64_t thread_time_lag(void);
