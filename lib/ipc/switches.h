/* The variables that keep a runtime from opening any diagnostics port. */
#pragma once

/* The name of the one that does, or NULL. `get` is like getenv. */
const char *ipc_switched_off_by(const char *(*get)(const char *name));
