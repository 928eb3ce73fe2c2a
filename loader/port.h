/*
 * Leads the .NET runtime to the agent's diagnostics port. The runtime is given a path that stands
 * for the port, and its `connect` to that path goes to the agent, or else is answered on the spot:
 * a runtime that has been told of a port does not start until the port says so.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Adds the path to DOTNET_DiagnosticPorts, until the runtime has read it. `with_inlined` also sets
 * DOTNET_RichDebugInfo for that long, unless the user has.
 */
void port_announce(bool with_inlined);

/* These two are async-signal-safe. The bytes that port_hide needs: 0 where nothing is ours. */
size_t port_hiding_size(char *const *environment);
/* A copy of `environment` in `room`, as it would be without us. */
char *const *port_hide(char *const *environment, void *room);
