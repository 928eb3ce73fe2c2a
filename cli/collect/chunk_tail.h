/* Looks for the stopping event in the chunks of a folder, as agents write them. */
#pragma once

#include <time.h>

#include "cli/collect/stopping_event.h"

/* Set the first three, and zero the rest. */
struct chunk_tail {
    const char *folder;
    time_t since; /* chunks that were last written earlier are of another run */
    struct stopping_event *stop;
    struct map chunks; /* by closed name: one that is being followed, or NULL once it is read */
};

/* Reads what has been added since the last call. */
void chunk_tail_look(struct chunk_tail *tail);
void chunk_tail_release(struct chunk_tail *tail);
