/* Which libmscordaccore.so may be loaded for a target. No path in the target is ever a choice. */
#pragma once

#include "cli/dump/target.h"
#include "lib/base/error.h"

/* Appends the path: `given`, a file or its folder, or else that of an installed runtime's. */
bool dac_file_choose(const struct dump_target *target, const char *given, struct buf *path,
                     struct error *error);
/* The path of the libcoreclr.so beside it, which the caller frees. */
char *dac_file_runtime(const char *dac);
