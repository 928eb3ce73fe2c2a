/*
 * Finds an object by its address. The runtime walks each region upward, so the objects of one
 * 64 KiB page are neighbours in the walk, and only the pages need an index.
 */
#pragma once

#include "cli/heap/graph.h"
#include "lib/base/map.h"

struct address_index {
    const uint64_t *addresses;
    size_t count;
    struct map pages; /* to its first object, and in the high half the one after its last */
    size_t last;      /* that was found */
};

/* Keeps `addresses`. Fails where they are not as a walk gives them. Release it either way. */
bool address_index_init(struct address_index *index, const uint64_t *addresses, size_t count,
                        struct error *error);
void address_index_release(struct address_index *index);
/* HEAP_NONE for what the walk left out: string literals and other objects that never move. */
uint32_t address_index_find(struct address_index *index, uint64_t address);
