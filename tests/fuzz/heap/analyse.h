#pragma once

#include "cli/heap/graph.h"

/* Reports on the graph, and compares it with itself under another root. Aborts on a bad sum. */
void analyse(struct heap_graph *graph);
