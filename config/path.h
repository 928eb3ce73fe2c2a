/* Paths in settings. */
#pragma once

#include "config/words.h"

/*
 * Appends `text` as an absolute path with no final slash, after expanding `~/`, `${VAR}` and `$$`.
 * A relative path starts at the folder of `file`, or at the current one where `file` is NULL.
 */
bool path_resolve(struct span text, const char *file, struct buf *out, struct error *error);
/* Appends TMPDIR/selftrace-UID. */
void path_default_output(struct buf *out);
