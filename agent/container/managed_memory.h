/* How much of the managed heap is resident. For the collector only. */
#pragma once

#include "agent/container/watch.h"

/*
 * At most the moment's anonymous bytes, or CONTAINER_UNKNOWN. Measuring takes time in proportion
 * to the heap, so it is done only when memory has changed, and only if `may_measure`.
 */
uint64_t managed_memory_at(const struct container_moment *moment, bool may_measure);
/* Of the whole pages between two addresses, or CONTAINER_UNKNOWN. */
uint64_t resident_bytes(uint64_t start, uint64_t end);
