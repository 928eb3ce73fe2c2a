/* `collect-linux --probe`: asks each runtime that has a socket in TMPDIR for its version. */
#pragma once

#include "lib/base/error.h"

/* `output` is NULL for text, and "stdout", "-" or a file's path for CSV. */
bool probe_run(const char *output, struct error *error);
