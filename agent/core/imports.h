/* The slots through which a loaded library calls the functions of others. */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>

struct imports {
    uintptr_t base;
    uintptr_t size;
    uintptr_t sealed_start, sealed_end; /* read-only since it was relocated */
    uintptr_t data_start;
    const Elf64_Dyn *dynamic;
};

struct import {
    const char *name;
    _Atomic uintptr_t *slot;
    uintptr_t own_definition; /* where the library defines the symbol too, or 0 */
    bool is_call;             /* the slot is for calls alone, and may be bound only by the first */
};

/* False where it has no dynamic section. */
bool imports_init(struct imports *imports, const struct dl_phdr_info *object);
/* Each slot that holds a symbol's address, among its data too. */
void imports_visit(const struct imports *imports,
                   void (*visit)(const struct imports *, const struct import *, void *context),
                   void *context);
/* The first of those with this name. */
bool imports_look_up(const struct imports *imports, const char *name, struct import *found);
/* NULL where it does not import `name`. */
_Atomic uintptr_t *imports_find(const struct imports *imports, const char *name);
/* Whether other libraries can be bound to its own `name`. */
bool imports_defines(const struct imports *imports, const char *name);
/* Sets errno when it fails. */
bool imports_set(const struct imports *imports, _Atomic uintptr_t *slot, uintptr_t function);
