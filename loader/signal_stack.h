/*
 * Lends an alternate stack to each thread that has none, so that a sample takes nothing from a
 * small or nearly full stack. `sigaltstack` reports only the host's own.
 */
#pragma once

#include <signal.h>

void signal_stack_lend(stack_t stack);
void signal_stack_take_back(void);
