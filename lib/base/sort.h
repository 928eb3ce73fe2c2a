#pragma once

#include <stddef.h>

/* As qsort, which in glibc allocates. */
void sort_in_place(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));
