/* The profile native-memory: samples the host's allocations, and keeps the table of those that
 * live. */
#pragma once

#include "agent/core/records.h"
#include "config/settings.h"
#include "loader/bridge.h"

/*
 * In the host's constructor. It does nothing unless the settings or one of their triggers name the
 * profile. From then on it samples, whether a session wants that or not.
 */
void native_memory_start(const struct loader_services *loader, const struct settings *settings);

/* The rest is for the collector. */

/* Fails for a session that wants the profile, where it was not started. */
bool native_memory_admit(const struct settings *settings, struct error *error);
/* Of the stacks that it walks, or 0 where it is off. */
uint32_t native_memory_depth(void);
/* Hands the queued samples to drain_add. Returns how many were lost since the last call. */
uint64_t native_memory_drain(uint64_t now);
/* Takes such a sample once its walk is finished, and returns it as a session records it. */
struct sample native_memory_settle(const struct sample *sample);
/* On each round: takes the blocks that were freed out of the table. */
void native_memory_sweep(void);
