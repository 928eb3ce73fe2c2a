/* Whether a chunk is still there, and still being written. */
#pragma once

#include "cli/trace/trace.h"

/* A descriptor of the chunk, under the name that it has now; or -1 and errno. */
int chunk_open(const char *folder, const char *run_id, uint32_t sequence);
/* The writer holds a lock, which ends with it. It takes that just after it has made the file. */
bool chunk_has_writer(int fd);
