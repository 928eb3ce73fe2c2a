/* A single-file program: an executable, and after it the files that the SDK has bundled. */
#pragma once

#include <stdint.h>

/* A stretch of the program's file. Its size is 0 where there is none. */
struct bundle_place {
    uint64_t offset;
    uint64_t size;
};

/* Where the list of its files starts; 0 for any other file. */
uint64_t bundle_find_header(int fd);
/* Its deps.json, which is never compressed. `fd` may be any file. */
struct bundle_place bundle_find_deps(int fd);
