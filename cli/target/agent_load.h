/* Gets the agent into a .NET process that was not prepared, by way of its runtime. */
#pragma once

#include "cli/target/library_copy.h"
#include "cli/target/runtime.h"

#define AGENT_LOAD_TIMEOUT_MS (2 * RUNTIME_TIMEOUT_MS)

/*
 * Loads and starts the agent, with no session; where it runs already, nothing changes. The error's
 * code is EINPROGRESS where the runtime has not started yet, and ENOTSUP where it answers and the
 * agent cannot be had.
 */
bool agent_load(struct runtime *runtime, struct error *error);
/*
 * The same for a runtime that has not started: it will then wait a moment for a session. Fails with
 * EINPROGRESS where it has not begun to wait at its start yet, or has been resumed.
 */
bool agent_load_at_start(struct runtime *runtime, struct library_copy *copy, struct error *error);
/*
 * Has the library fork a copy that connects to `socket_path`, and starts no agent. `meanwhile` runs
 * before the runtime's answer is read from `reply`.
 */
bool agent_load_to_copy(struct runtime *runtime, const char *socket_path,
                        void (*meanwhile)(void *context, int reply), void *context,
                        uint32_t *pause_ms, struct error *error);
/* Whether nothing is known to stand in the way. It does not touch the process. */
bool agent_may_load(const struct target *target, struct error *error);
/* agent_load, with a moment's patience for a runtime that is starting. */
bool agent_ensure(const struct target *target, struct error *error);
