/* What a SNAPSHOT operand names: a .gcdump, or any trace with a heap walk in it. */
#pragma once

#include "cli/base/warnings.h"
#include "cli/heap/graph.h"

#define HEAP_FILE_HELP                                                                             \
    "SNAPSHOT is a .gcdump from any tool, a dump, or a nettrace file, chunk or folder of chunks\n" \
    "that holds a heap walk.\n"

/* `graph` is empty. Release it either way. The error names the file. */
bool heap_file_load(struct heap_graph *graph, const char *path, struct warnings *warnings,
                    struct error *error);
/* These read only the start, and nothing of a pipe. */
bool heap_file_is_gcdump(const char *path);
bool heap_file_starts_with_walk(const char *path);
