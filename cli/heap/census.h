/* A heap summed up by type, and by the path from a root. It outlives its graph. */
#pragma once

#include "cli/heap/graph.h"
#include "lib/base/map.h"

struct heap_amount {
    uint64_t count, bytes;
};

/* The types of one name and module, or the name of a root. */
struct heap_kind {
    char *name;
    char *module; /* without folder and extension, or NULL */
    struct heap_amount own;
    uint64_t retained_bytes; /* what its objects dominate, themselves included */
};

/* The objects whose shortest path from a root has the same kinds. Its parent comes before it. */
struct heap_path {
    uint32_t parent; /* HEAP_NONE for the first */
    uint32_t kind;
    /* Of the objects that every way to these leads through, the nearest ones' path, which comes
     * before it. Where the objects differ in that, the most retained bytes decide. */
    uint32_t dominator;
    uint64_t lead; /* of that choice, while it is being made */
    struct heap_amount own;
};

/* All zeros is an empty one. */
struct heap_census {
    VEC(struct heap_kind) kinds;
    VEC(struct heap_path) paths;
    struct heap_amount total;
    uint64_t nodes; /* the roots included, as dotnet-gcdump counts */
};

/* What a type of the graph is counted as. */
struct heap_sorting {
    uint32_t kind;
    bool is_continued; /* its nodes are bytes, and not objects */
};

/* Without `retained`, a path's parent stands for its dominator. Fails as heap_memory_check. */
bool heap_census_take(struct heap_census *census, const struct heap_graph *graph, bool retained,
                      struct error *error);
void heap_census_release(struct heap_census *census);
/*
 * Part of heap_census_take. `unrooted` is the kind over what no root leads to. `path_of` has a zero
 * for each node, and gets its path.
 */
void heap_census_trace_paths(struct heap_census *census, const struct heap_graph *graph,
                             const struct heap_sorting *sortings, uint32_t unrooted,
                             uint32_t *path_of);

/* Whether some kind with objects has exactly this name. */
bool heap_census_has(const struct heap_census *census, const char *name);
/* By its full or short name if `exact`, and otherwise by any part of it, in any case. NULL chooses
 * all. */
bool heap_kind_is_chosen(const struct heap_kind *kind, const char *name, bool exact);

/* Whether the path ends in the name of a root, and not in objects. */
static inline bool heap_path_is_root(const struct heap_census *census, uint32_t path)
{
    return path == 0 || census->kinds.items[census->paths.items[path].kind].own.count == 0;
}

static inline void heap_amount_add(struct heap_amount *sum, struct heap_amount more)
{
    sum->count += more.count;
    sum->bytes += more.bytes;
}

static inline struct heap_amount heap_amount_of(const struct heap_node *node,
                                                const struct heap_sorting *sortings)
{
    return (struct heap_amount){node->size > 0 && !sortings[node->type].is_continued, node->size};
}
