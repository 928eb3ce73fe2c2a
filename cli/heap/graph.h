/* A heap: objects and their references, under a tree of nodes that name the roots. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define HEAP_NONE UINT32_MAX
#define HEAP_MAX_NODES ((size_t)INT32_MAX - 2)
#define HEAP_MAX_EDGES ((size_t)UINT32_MAX - 2)
/* A .gcdump holds no larger node, so the rest of a larger object is in nodes of such a type. */
#define HEAP_MAX_NODE_BYTES ((uint32_t)INT32_MAX)
#define HEAP_CONTINUED " (continued)"

/* As dotnet-gcdump names them. */
#define HEAP_STATIC_ROOTS "[static vars]"
#define HEAP_THREAD_STATIC_ROOTS "[thread static vars]"
#define HEAP_STATIC_PREFIX "[static var "
#define HEAP_SIZE_PREFIX " (Bytes > "

/* Several types may have the same names. */
struct heap_type {
    char *name;
    char *module; /* a path, or NULL */
};

struct heap_node {
    uint32_t type;
    uint32_t size; /* 0 for what is no object of the GC's heap, such as a root */
    uint32_t first_edge;
};

/* All zeros is an empty one. */
struct heap_graph {
    VEC(struct heap_type) types;
    VEC(struct heap_node) nodes;
    VEC(uint32_t) edges;     /* each node's targets, in the order of the nodes */
    VEC(uint64_t) addresses; /* of the first nodes; only a walk has them */
    uint32_t root;
    uint32_t pointer_size;
    uint32_t process_id;
    uint64_t unix_ms;
};

/* A reference that is to be added. */
struct heap_link {
    uint32_t from, to;
};

typedef VEC(uint32_t) heap_nodes;

void heap_graph_release(struct heap_graph *graph);
/* These give the new index. `name` is taken. */
uint32_t heap_graph_add_type(struct heap_graph *graph, char *name);
/* Its edges are those that are pushed next. HEAP_NONE beyond HEAP_MAX_NODES. */
uint32_t heap_graph_add_node(struct heap_graph *graph, uint32_t type, uint32_t size);
/* Sorts `links`. False beyond HEAP_MAX_EDGES. */
bool heap_graph_link(struct heap_graph *graph, struct heap_link *links, size_t count);
/* Drops the nodes that neither the root nor those in `kept` lead to, and empties `kept`. */
void heap_graph_prune(struct heap_graph *graph, heap_nodes *kept);

/* The memory that this command may take: it may well share a limit with the process. */
uint64_t heap_memory_spare(void);
/* Fails with ENOMEM and the figures. `what` is the subject of "needs". */
bool heap_memory_check(uint64_t bytes, const char *what, struct error *error);

static inline uint32_t heap_graph_edge_end(const struct heap_graph *graph, uint32_t node)
{
    return node + 1 < graph->nodes.count ? graph->nodes.items[node + 1].first_edge
                                         : (uint32_t)graph->edges.count;
}
