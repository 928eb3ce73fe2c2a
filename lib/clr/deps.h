/* Whose code each assembly is, as the deps.json that the SDK writes for a program tells. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/map.h"
#include "lib/events/selftrace_events.h"

/*
 * `owners` leads from an assembly's name, without .dll, to its enum selftrace_owner. Damage and a
 * lack of memory only leave assemblies out.
 */
void clr_deps_read(struct map *owners, struct cursor json);
/* Of two words on one assembly, the one that puts it closer to the user holds. */
void clr_deps_add(struct map *owners, struct cursor name, enum selftrace_owner owner);
