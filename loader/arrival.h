/* How the library came into the process, as the dynamic loader's list of modules shows. */
#pragma once

#include <stdbool.h>

enum arrival {
    ARRIVAL_PRELOADED,
    ARRIVAL_LINKED, /* by the executable, so the hooks are in place as well */
    ARRIVAL_OPENED, /* after libc, by dlopen or through another library: no hook is reached */
};

enum arrival arrival_find(void);
bool arrival_has_module(const char *file_name);
