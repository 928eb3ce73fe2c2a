/* Whose code the host's assemblies are. For the collector only. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/events/selftrace_events.h"

/*
 * Of the managed module at `path`, whose name it sets. The first question about a folder reads the
 * deps.json files there, so a plug-in's own is found too.
 */
enum selftrace_owner owners_find(const char *path, struct cursor *name);
/* Whether a deps.json beside the program lists the assembly. The runtime need not have started. */
bool owners_program_has(const char *assembly);
