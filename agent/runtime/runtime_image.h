/* libcoreclr.so as it is loaded. The runtime is never unloaded. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

/* On a thread of the host, because it takes the dynamic loader's lock. */
void runtime_image_find(void);

/* For any thread. */
bool runtime_image_has(uint64_t address);
/* Makes the runtime's own calls of the function `name` go to `hook`. Nobody else's change. */
bool runtime_image_redirect(const char *name, uintptr_t hook, struct error *error);
