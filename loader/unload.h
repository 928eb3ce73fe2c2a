/* Tells the agent when code may go away, so that no rule or name outlives it. */
#pragma once

/* What the hook of dlclose does, at an address that is the loader's own. */
int unload_library(void *library);
/* As in struct loader_services. */
void unload_watch_loads(void (*loaded)(void));
