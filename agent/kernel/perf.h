/*
 * Samples perf events on all the host's threads, and gives them to drain_add. It uses no signal,
 * and nothing passes to a child process or outlasts an exec. For the collector only, which must
 * have a descriptor table of its own.
 */
#pragma once

#include "config/settings.h"

/* `events` outlive the traces. `memory` is for the rings of all CPUs together. */
void perf_start(const struct perf_event_setting *const *events, size_t count, size_t memory);
/* Empties the rings if that is due. Returns when it next is, or UINT64_MAX. */
uint64_t perf_poll(uint64_t now);
/* What the counters saw and no sample stands for becomes an [unsampled] one at `now`. */
void perf_stop(uint64_t now);
/* The samples that did not fit in a ring, since the last call. */
uint64_t perf_take_lost(void);
