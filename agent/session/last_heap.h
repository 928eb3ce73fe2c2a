/* Memory for any thread of a dying host. Nothing here waits for a lock. */
#pragma once

#include <stddef.h>

/* Not zeroed. NULL without memory. */
void *last_heap_take(size_t size);
void *last_heap_take_aligned(size_t alignment, size_t size);
/* Keeps a block for later takers, whether it came from here or from malloc. */
void last_heap_keep(void *block, size_t size);
/* 0 for a block of malloc's. */
size_t last_heap_size_of(const void *block);
