/*
 * Follows sampled objects through the runtime's collections, by the ranges that each one says it
 * kept or moved, and by a background one's marks. The runtime's threads do that as they raise the
 * events, while the program stands still. So no range is ever queued or lost, and an object can be
 * checked where it is said to be. Nothing here waits, allocates, or writes to the runtime's memory.
 */
#pragma once

#include <stdatomic.h>

#include "agent/runtime/mark_array.h"
#include "lib/base/cursor.h"

enum {
    SURVIVOR_SLOTS = 16384
};

enum survivor_state {
    SURVIVOR_FREE,
    SURVIVOR_CLAIMED,
    SURVIVOR_NEW, /* no collection has looked at it, so it may be garbage */
    SURVIVOR_ALIVE,
    SURVIVOR_DEAD, /* until the collector makes it free */
};

/* The first four are fixed from SURVIVOR_NEW on. The others are the runtime's threads'. */
struct survivor {
    uint64_t born;
    uint64_t bytes; /* that it stands for */
    uint32_t tag;   /* its slot, and above that a serial */
    uint32_t era;
    uint64_t address, type;
    uint64_t next_address; /* 0 unless a range of the present collection holds it */
    bool is_placed;        /* in a generation, by that collection */
    bool is_small;
};

/* All zeros is an empty one. */
struct survivors {
    _Atomic uint8_t states[SURVIVOR_SLOTS];
    _Atomic uint32_t used, turn;
    /* The collector raises it before events come here again, and clears `is_lost` and `has_marked`.
     */
    _Atomic uint32_t era;
    atomic_bool is_lost; /* a collection could not be followed, so no state can be trusted */

    /* Written by the thread that leads a collection. */
    uint32_t seen_era;
    uint32_t blocking, depth; /* the number of the one that runs, or 0 */
    uint32_t background;      /* likewise */
    uint64_t background_at;   /* its start */
    atomic_bool has_marked;   /* it has */
    bool has_generations;
    struct mark_array marks;
    size_t suspect_count;
    struct suspect {
        uint64_t address;
        uint32_t slot;
    } suspects[SURVIVOR_SLOTS]; /* by address: those that the blocking one may look at */

    uint8_t generations[SURVIVOR_SLOTS]; /* the youngest that each can be in */
    struct survivor slots[SURVIVOR_SLOTS];
};

/*
 * On the allocating thread, for an AllocationSampled event. Returns NULL for a sample that is
 * passed over: as slots fill, fewer are taken and each stands for more.
 */
const struct survivor *survivors_adopt(struct survivors *all, struct cursor payload);
/* On the thread that raises it, for any other event of the keywords GC and survival, at level 4. */
void survivors_see(struct survivors *all, uint32_t event_id, struct cursor payload);
/* The same for PRIVATE_BACKGROUND_MARKED. */
void survivors_see_marks(struct survivors *all);
/* For the collector, once it has read a dead one. */
void survivors_free(struct survivors *all, uint32_t slot);
