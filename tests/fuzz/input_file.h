/* The input as a file, for code that takes a path. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/file.h"

struct input_file {
    int fd; /* the caller closes it */
    char path[32];
};

static inline struct input_file input_file_of(const void *data, size_t size)
{
    struct input_file file = {.fd = memfd_create("input", 0)};
    if (!file_write_all(file.fd, data, size))
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}
