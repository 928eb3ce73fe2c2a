/* Turns the chunks of one `collect` into plain nettrace files. */
#pragma once

#include "cli/collect/destination.h"
#include "cli/export/export.h"

enum results_outcome {
    RESULTS_WRITTEN,
    RESULTS_NONE,   /* no process left a chunk */
    RESULTS_FAILED, /* some chunks are in no file, and must be kept */
};

/* Says on stderr what it wrote, and what it could not. `also` may be NULL, and so may `root`: see
 * struct debug_files. */
enum results_outcome results_write(const char *chunks, const struct destination *destination,
                                   const struct exporter *also, bool one_file, const char *root);
/* For a destination that is a folder, which the agent has filled itself. */
enum results_outcome results_count(const struct destination *destination);
