/* Makes a graph from the events of the first heap walk in a nettrace stream. */
#pragma once

#include "cli/base/warnings.h"
#include "cli/heap/address_queue.h"
#include "cli/heap/graph.h"
#include "lib/base/map.h"
#include "lib/nettrace/reader.h"

enum walk_root_kind {
    WALK_ROOT_LOCAL,
    WALK_ROOT_STRONG,
    WALK_ROOT_PINNING,
    WALK_ROOT_FINALIZER,
    WALK_ROOT_COM,
    WALK_ROOT_OTHER,
    WALK_ROOT_STATIC,
    WALK_ROOT_THREAD_STATIC,
};

struct walk_root {
    uint64_t address;
    enum walk_root_kind kind;
    size_t name; /* of a static field: an offset in `field_names` */
};

/* Of a ConditionalWeakTable: the key keeps the value alive. */
struct walk_dependent {
    uint64_t key, value;
};

struct walk_excess {
    uint32_t node;
    uint64_t bytes; /* beyond HEAP_MAX_NODE_BYTES */
};

/* Set the first two members and zero the rest. */
struct heap_walk {
    struct heap_graph *graph; /* empty */
    uint64_t memory_limit;

    struct nettrace_header header;
    struct map types;   /* from the runtime's id to its module's; an entry's index is the type */
    struct map modules; /* from the runtime's id to a path */
    struct address_queue targets;
    uint64_t targets_promised;
    VEC(struct walk_root) roots;
    struct buf field_names;
    VEC(struct walk_dependent) dependents;
    VEC(struct walk_excess) excesses;
    uint64_t excess_bytes;

    uint32_t next_index[4]; /* of the numbered events: roots, dependents, nodes and edges */
    bool begun, ended, has_gap, has_later_walk;
    uint64_t begin_ticks;
    uint64_t end_ticks; /* until it has `ended`, of the latest collection */
    uint64_t lost;
};

/* Their context is the walk. */
extern const struct nettrace_callbacks heap_walk_callbacks;

/* Whether only a heap walk has such events. */
bool heap_walk_has_event(const struct nettrace_event *event);
/* For a walk without events. Its `edges` targets are to be queued too. False beyond the limits. */
bool heap_walk_add_object(struct heap_walk *walk, uint64_t address, uint64_t type_id, uint64_t size,
                          uint64_t edges);
/* Fails with ENOMEM beyond `memory_limit`. */
bool heap_walk_check_memory(const struct heap_walk *walk, struct error *error);
/*
 * Completes the graph. Fails with ENOENT where the stream held no walk, and says "incomplete" where
 * any part of it is missing.
 */
bool heap_walk_finish(struct heap_walk *walk, struct warnings *warnings, struct error *error);
void heap_walk_release(struct heap_walk *walk);
