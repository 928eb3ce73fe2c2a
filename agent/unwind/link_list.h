/* The dynamic loader's list of modules, read without its lock, and so while it may change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The loader reuses its memory, so equal entries need not be the same module. */
struct link_entry {
    uintptr_t node;
    uintptr_t header; /* where the ELF header should be */
    uintptr_t dynamic;
    uintptr_t name;
};

/* The only call here that uses the loader. */
bool link_list_init(void);
/* False where the list changed under the visit, which may then have missed entries. */
bool link_list_visit(void (*visit)(const struct link_entry *entry, void *context), void *context);
/*
 * Whether the list ends as it did at the last whole visit. The loader appends, so then nothing was
 * added, unless its end was unloaded first. Calls of these two must not overlap.
 */
bool link_list_has_same_end(void);
/* False where the entry is no longer as it was. */
bool link_entry_path(const struct link_entry *entry, char *path, size_t size);
