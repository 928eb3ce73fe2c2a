/*
 * How many slots a SemaphoreSlim has. It keeps a maximum if it was given one, but not its first
 * count, so that is taken from the IL that stores a new one in its field.
 */
#pragma once

#include "cli/dump/process.h"

/* 0 where it was given no maximum. */
uint32_t semaphore_slots_at_most(struct dump_process *process, uint64_t semaphore);
/* 0 unless all stores to the field agree on a constant. `known` is a cache, empty at first. */
uint32_t semaphore_slots_of_field(struct dump_process *process, struct map *known, uint64_t module,
                                  uint32_t field);
