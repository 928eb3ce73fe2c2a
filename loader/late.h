/*
 * Stands in for the hooks where the agent starts in a process that has threads already.
 *
 * No thread can be lent an alternate stack, and those of .NET have room for one signal. So a sample
 * runs on the thread's own stack, and is blocked in every handler that runs on an alternate one.
 */
#pragma once

#include "loader/bridge.h"

/* False, and nothing is changed, where the host handles SAMPLE_SIGNAL on an alternate stack. */
bool late_install(const struct agent_api *agent);
/* For the collector: see guard_signal in struct loader_services. */
bool late_guard(void);
/* Puts the host's own actions in force. Async-signal-safe. */
void late_withdraw(void);
