/* The variables and the current folder that settings are read against. Not thread-safe. */
#pragma once

#include "lib/base/buf.h"

/* NULL where it is not set. A set-uid program takes nothing from its environment. */
const char *environment_get(const char *name);
/* For the caller to free; or NULL and errno. */
char *environment_folder(void);

/*
 * From now on those two answer as at this moment, whatever the host's threads do to the originals.
 * False without memory.
 */
bool environment_freeze(void);
/* The same with another process's: takes over NAME=VALUE entries, each ended by a NUL. */
void environment_replace(struct buf *entries, const char *folder);
