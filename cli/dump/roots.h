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
/* False where it was in the set already, or lies outside the heap. */
bool dump_mark(struct dump_heap *heap, uint8_t *marks, uint64_t object);
