#pragma once

#include <stdbool.h>

/* Whether the environment lets the runtime connect to a port. If not, a note gives the fix. */
bool diagnostics_switched_on(void);
