/* Decides whether the host is traced, and if so opens the agent and turns the hooks on. */
#pragma once

#include "loader/bridge.h"

/*
 * For any thread of the host: starts the agent, with no session, unless it runs already. Returns 0
 * or a negative errno value, as selftrace.h lists them.
 */
int start_on_demand(const struct agent_api **agent);
