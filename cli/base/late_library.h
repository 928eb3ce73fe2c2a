/* For a library that is loaded only when it is asked for, since it would slow each start. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Sets the pointer at `function`. `library` is from dlopen, and may be NULL. */
static inline bool late_library_find(void *library, const char *name, void *function)
{
    void *address = library ? dlsym(library, name) : NULL;
    memcpy(function, &address, sizeof address);
    return address != NULL;
}
