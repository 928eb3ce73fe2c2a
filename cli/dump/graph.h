/* The live objects of a target, as the graph that a heap walk would give. */
#pragma once

#include "cli/base/warnings.h"
#include "cli/dump/heap.h"
#include "cli/heap/graph.h"

/* In all of these `graph` is empty, and is to be released either way. `dac` may be NULL. */

/* In the child that opened the heap. Node i is the object at `addresses[i]`. */
bool dump_graph_make(struct heap_graph *graph, struct dump_heap *heap, struct warnings *warnings,
                     struct error *error);
/* From a child of its own. The graph has no addresses, process id or time. */
bool dump_graph_take(struct heap_graph *graph, const struct dump_target *target, const char *dac,
                     struct warnings *warnings, struct error *error);
/* Of a dump, or else as heap_file_load. */
bool dump_graph_load(struct heap_graph *graph, const char *path, const char *dac,
                     struct warnings *warnings, struct error *error);
