/* The shortest way from every object to one target. It takes 20 bytes an object, and 4 a reference.
 */
#pragma once

#include "cli/dump/roots.h"
#include "cli/heap/addresses.h"

struct dump_paths {
    dump_addresses objects;
    struct address_index index;
    uint32_t *bounds, *referrers; /* by object, where its referrers begin */
    uint32_t *toward; /* by object, the next on its way + 1; its own for the target; or 0 */
};

/* Release `paths` either way. */
bool dump_paths_find(struct dump_paths *paths, struct dump_heap *heap, uint64_t target,
                     struct error *error);
/* The next object on the way; the target for itself; 0 where there is no way. */
uint64_t dump_paths_next(struct dump_paths *paths, uint64_t object);
void dump_paths_release(struct dump_paths *paths);
