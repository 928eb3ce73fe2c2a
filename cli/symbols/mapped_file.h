/* The bytes of a file whose path may come from a trace. */
#pragma once

#include "lib/base/cursor.h"

/* All zeros is none. It holds no descriptor, since a dump may want thousands at once. */
struct mapped_file {
    struct cursor bytes; /* none unless it is a regular file on a disk */
};

struct mapped_file mapped_file_open(const char *path);
void mapped_file_release(struct mapped_file *file);
