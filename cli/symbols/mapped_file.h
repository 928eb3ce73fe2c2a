/* The bytes of a file whose path may come from a trace. */
#pragma once

#include "lib/base/cursor.h"

struct mapped_file {
    int fd;
    struct cursor bytes; /* none unless it is a regular file on a disk */
};

struct mapped_file mapped_file_open(const char *path);
void mapped_file_release(struct mapped_file *file);
