/* The collected heap of a target. The DAC tells its segments; objects are read in place. */
#pragma once

#include "cli/dump/process.h"

#define DUMP_MIN_OBJECT 24
#define DUMP_REGION (1U << 22)
#define DUMP_RECENT_SEGMENTS 4096

enum dump_space {
    DUMP_GENERATION_0,
    DUMP_GENERATION_1,
    DUMP_GENERATION_2,
    DUMP_LARGE,
    DUMP_PINNED,
    DUMP_FROZEN,
    DUMP_SPACE_COUNT
};

struct dump_segment {
    uint64_t start, end; /* of its objects */
    uint64_t address;    /* of the collector's record */
    uint64_t committed_start, committed_end;
    uint64_t first_mark;      /* its place in a set of marks */
    struct dump_range window; /* around its start */
    uint32_t heap;
    enum dump_space space;
};

struct dump_pair {
    uint64_t from, to;
};

enum dump_root_kind {
    DUMP_ROOT_HANDLE,
    DUMP_ROOT_FINALIZER,
    DUMP_ROOT_THREAD_STATIC,
    DUMP_ROOT_STACK,
};

struct dump_root {
    enum dump_root_kind kind;
    uint32_t handle_kind;
    uint32_t os_id;
    struct dac_reference reference; /* of all but a stack's, only `address` and `object` */
};

typedef VEC(uint64_t) dump_addresses;

struct dump_heap {
    struct dump_process *process;
    struct dac_gc gc;
    VEC(struct dac_heap) heaps;
    VEC(struct dump_segment) segments; /* they ascend */
    VEC(struct dump_pair) gaps;        /* what threads are yet to allocate in; they ascend */
    uint64_t mark_count;
    const struct dump_segment *recent[DUMP_RECENT_SEGMENTS]; /* by the address that was asked for */
    uint64_t damage; /* where a walk last found no object and left the segment, or 0 */
    /* See roots.h. */
    bool has_handles, has_roots, lacks_roots;
    VEC(struct dac_handle) handles;
    VEC(struct dump_pair) dependents; /* they ascend */
    VEC(struct dump_root) roots;
    uint8_t *live;
};

/* To walk the heap upward, set `heap` alone, and call dump_walk_next. */
struct dump_walk {
    struct dump_heap *heap;
    uint64_t object, size;
    struct managed_type *type;
    const struct dump_segment *segment;
    uint64_t next, stop;
    size_t next_segment, next_gap;
};

bool dump_heap_open(struct dump_heap *heap, struct dump_process *process, struct error *error);
/* For dump_segment_find. */
const struct dump_segment *dump_segment_search(struct dump_heap *heap, uint64_t address);
/* The object that an address lies in, or 0. */
uint64_t dump_object_around(struct dump_heap *heap, uint64_t address);
/* Appends what an object keeps alive. That includes dependents once the handles were read. */
void dump_references(struct dump_heap *heap, uint64_t object, dump_addresses *out);
/* For dump_walk_next: goes past gaps and the ends of segments. */
bool dump_walk_skip(struct dump_walk *walk);
int dump_pair_order(const void *left, const void *right);

/* Or NULL. */
static inline const struct dump_segment *dump_segment_find(struct dump_heap *heap, uint64_t address)
{
    const struct dump_segment *segment = heap->recent[address / DUMP_REGION % DUMP_RECENT_SEGMENTS];
    return segment && address >= segment->start && address < segment->end
               ? segment
               : dump_segment_search(heap, address);
}

/* Without the padding that follows it. */
static inline uint64_t dump_size(struct dump_process *process, const struct managed_type *type,
                                 uint64_t object)
{
    uint64_t size = type->base_size;
    if (type->item_size)
        size += (uint64_t)type->item_size * dump_length(process, object);
    return MAX(size, DUMP_MIN_OBJECT);
}

/* Free space is objects too. */
static inline bool dump_walk_next(struct dump_walk *walk)
{
    struct dump_process *process = walk->heap->process;
    while (walk->next < walk->stop || dump_walk_skip(walk)) {
        walk->object = walk->next;
        walk->type = dump_type_of(process, walk->object);
        walk->size = walk->type ? dump_size(process, walk->type, walk->object) : UINT64_MAX;
        if (walk->size <= walk->segment->end - walk->object) {
            walk->next += (walk->size + 7) & ~UINT64_C(7);
            return true;
        }
        walk->heap->damage = walk->object;
        walk->next = walk->segment->end;
    }
    return false;
}
