/* Objects as `dumpheap` shows them: a line for each, and then their sums by type or by text. */
#pragma once

#include "cli/dump/session.h"

struct listing_sum {
    uint64_t count, size;
    struct managed_type *type;
    const char *text;
    size_t order;
};

/* Set the first five members, and zero the rest. */
struct listing {
    struct dump_process *process;
    bool only_sums, only_addresses, by_text, by_count;
    bool has_rows;
    VEC(struct listing_sum) sums; /* by the type's index, or the text's */
    struct map texts;
    size_t sum_count;
};

/* For listing_add: prints the object's line, and gives the index of its sum. */
size_t listing_take(struct listing *listing, uint64_t object, struct managed_type *type,
                    uint64_t size);
/*
 * For sums by type alone: adds the objects after the walk's, for as long as their types have sums.
 * With `marks` it adds only those of that set.
 */
void listing_add_run(struct listing *listing, struct dump_walk *walk, const uint8_t *marks);
/* Leaves only the sums that have objects, the smallest first. */
void listing_sort(struct listing *listing);
void listing_print_sums(struct listing *listing);
void listing_release(struct listing *listing);

static inline void listing_add(struct listing *listing, uint64_t object, struct managed_type *type)
{
    uint64_t size = dump_size(listing->process, type, object);
    size_t index = type->index;
    if (!listing->only_sums || listing->by_text || index >= listing->sums.count ||
        listing->sums.items[index].count == 0)
        index = listing_take(listing, object, type, size);
    listing->sums.items[index].count++;
    listing->sums.items[index].size += size;
}
