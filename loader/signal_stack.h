/*
 * Lends an alternate stack to each thread that has none, so that a sample takes nothing from a
 * small or nearly full stack, and in place of one that a sample would harm. `sigaltstack` reports
 * only the host's own.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

void signal_stack_lend(stack_t stack);
/* False where the thread is running on it. */
bool signal_stack_take_back(void);
/* The host has an SA_ONSTACK handler. A `guarded` one is never interrupted by a sample. */
void signal_stack_expect_handler(bool guarded);
/* In a handler of the host's: whether samples can now be taken without harm to its frames. */
bool signal_stack_make_way(void);
