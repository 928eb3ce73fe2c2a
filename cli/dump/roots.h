/* What keeps objects alive. Each of these does its work once for a heap. */
#pragma once

#include "cli/dump/heap.h"

/* The indexes in a heap's `finalizable_ends` between which its objects wait for the finalizer. */
enum {
    DUMP_READY_FROM = 4,
    DUMP_READY_TO = 6,
};

/* Fills `handles` and `dependents`. These set `lacks_roots` where some cannot be read. */
void dump_handles_read(struct dump_heap *heap);
void dump_roots_read(struct dump_heap *heap);
bool dump_is_live(struct dump_heap *heap, uint64_t object);

/* A set of objects, which the caller frees. */
uint8_t *dump_marks_new(const struct dump_heap *heap);

static inline uint64_t dump_mark_in(const struct dump_segment *segment, uint64_t object)
{
    return segment->first_mark + (object - segment->start) / sizeof object;
}

static inline bool dump_has_mark(const uint8_t *marks, uint64_t mark)
{
    return marks[mark / 8] >> mark % 8 & 1;
}

/* False where it was in the set already, or lies outside the heap. */
static inline bool dump_mark(struct dump_heap *heap, uint8_t *marks, uint64_t object)
{
    const struct dump_segment *segment = dump_segment_find(heap, object);
    uint64_t mark = segment ? dump_mark_in(segment, object) : 0;
    if (!segment || dump_has_mark(marks, mark))
        return false;
    marks[mark / 8] |= (uint8_t)(1U << mark % 8);
    return true;
}
