/* Hands each new thread to the agent, and ends the agent's threads before the host's last one. */
#pragma once

#include <stdbool.h>

bool threads_prepare(void);
void threads_adopt_caller(void);
void threads_release_caller(void);
/* In a forked child, which has the agent's memory but none of its threads or timers. */
void threads_withdraw(void);
