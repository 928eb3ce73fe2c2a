/* The sessions that the host starts itself. For its threads: see selftrace.h. */
#pragma once

#include "loader/bridge.h"

int program_sessions_start(const char *text, const char *output, struct callers_text message);
int program_sessions_stop(uint32_t id);
int program_sessions_snapshot(uint32_t id, const char *name, struct callers_text path,
                              struct callers_text message);
