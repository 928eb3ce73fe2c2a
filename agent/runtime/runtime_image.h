/* libcoreclr.so, or the single-file program that has it built in, as it is loaded. The runtime is
 * never unloaded. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

enum image_data {
    IMAGE_TABLES, /* constants with addresses in them */
    IMAGE_VARIABLES
};

/* On a thread of the host, because it takes the dynamic loader's lock. */
void runtime_image_find(void);

/* For any thread. */
bool runtime_image_is_found(void);
bool runtime_image_is_library(void);
/* Whether the address is in the library or the program. */
bool runtime_image_holds(uint64_t address);
/* False in a single-file program, where the runtime's code has no range of its own. */
bool runtime_image_has(uint64_t address);
/* Whether this is among its constants or the names of its symbols. */
bool runtime_image_mentions(const char *text);
/* The words of its writable data. */
const uintptr_t *runtime_image_variables(size_t *count);
/* The first word there that points at a constant with these bytes, and is past `after` unless that
 * is NULL. The word before it and the two after it can be read. NULL where there is none. */
const uintptr_t *runtime_image_find_reference(const void *text, size_t size, enum image_data where,
                                              const uintptr_t *after);
/* Makes the runtime's own calls of the function `name` go to `hook`. Nobody else's change. */
bool runtime_image_redirect(const char *name, uintptr_t hook, struct error *error);
/* The same, where the cause of a failure is of no use. */
bool runtime_image_try_redirect(const char *name, uintptr_t hook);
