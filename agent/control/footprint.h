/* How much memory the agent holds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Before the agent's first allocation. `allocate` is the malloc in force. */
void footprint_init(void *(*allocate)(size_t));
/* For any thread: a block of the agent's that malloc has given, or will take back. May be NULL. */
void *footprint_add(void *block);
void footprint_remove(void *block);
/* 0 where the host's malloc cannot tell. */
size_t footprint_size_of(void *block);

/*
 * For the collector: those blocks, and the resident pages of its tables and rings. 0 where that is
 * not known.
 */
uint64_t footprint_bytes(void);
