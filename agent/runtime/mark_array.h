/*
 * The bits in which a background collection marks what it keeps. Its events tell that only after
 * the sweep, when another object of the same type and size may have taken a dead one's place.
 */
#pragma once

#include "agent/core/safe_read.h"

/* All zeros until it is found. */
struct mark_array {
    uint64_t bits;
    uint64_t lowest, highest; /* of the addresses that it covers */
};

/* False where the collector is not the runtime's own, or its tables look different. */
bool mark_array_find(struct mark_array *array, struct safe_reader *reader);
/* Valid from the end of marking until the program runs again. False where it cannot be read. */
bool mark_array_read(const struct mark_array *array, struct safe_reader *reader, uint64_t object,
                     bool *is_marked);
