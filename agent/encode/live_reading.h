/* Writes how the table of live blocks differs from what a chunk has told of it so far. */
#pragma once

#include "agent/encode/live_table.h"

/* Of one kind. All zeros has told nothing. */
struct live_reading {
    uint32_t chunk;   /* the sequence of the one that the rest is about */
    struct map sites; /* by id */
    struct live_tolds {
        struct live_told {
            uint64_t id, bytes;
        } * items; /* by rising id, like the table */
        size_t count, capacity;
    } told;
};

void live_reading_write(struct live_reading *reading, enum live_kind kind, struct chunk *chunk,
                        struct names *names);
void live_reading_release(struct live_reading *reading);
