/* What all the hooks share. Everything here is async-signal-safe. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "loader/bridge.h"

/* Safe in a signal handler, by the model that cmake/compiler.cmake chooses for each libc. */
#define THREAD_LOCAL __thread

/* NULL while the host is untraced, as in a forked child: every hook then passes straight on. */
extern const struct agent_api *_Atomic loader_agent;
/* Set in its place where the agent runs without the hooks: see late.h. */
extern const struct agent_api *_Atomic loader_late_agent;
extern THREAD_LOCAL struct sampled_thread *loader_thread;
/* Where the stack stood when the thread's first function was called; 0 where unknown. */
extern THREAD_LOCAL uintptr_t loader_thread_base;

void loader_set_agent(const struct agent_api *agent, bool with_hooks);
/* As loader_agent, but NULL also in a child of vfork or clone, at the price of a system call. */
const struct agent_api *loader_own_agent(void);
/* The same, or else the late one. */
const struct agent_api *loader_any_agent(void);
