/*
 * The threads that have written to a stream. The runtime never frees the 640 bytes that it
 * allocates for each, not even when the session ends. For the collector only.
 */
#pragma once

#include "lib/base/map.h"

/* All zeros is an empty one. */
struct writers {
    struct map living; /* by thread id */
    size_t survivors;  /* of the last look */
    uint64_t looked_at;
    uint64_t ended;
};

void writers_add(struct writers *writers, uint64_t thread_id);
/* How many are known to have ended. */
uint64_t writers_count_ended(struct writers *writers, uint64_t now);
void writers_release(struct writers *writers);
