/* Hands each new thread to the agent, and ends the agent's threads before the host's last one. */
#pragma once

#include "loader/bridge.h"

bool threads_prepare(void);
void threads_adopt_caller(void);
void threads_release_caller(void);
/* The caller's slot. A thread that the hook did not see gets one here, until it ends. Or NULL. */
struct sampled_thread *threads_own(const struct agent_api *agent);
/* In a forked child, which has the agent's memory but none of its threads or timers. */
void threads_withdraw(void);
