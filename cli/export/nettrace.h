/* Writes a run as one whole, plain nettrace file, whatever state its chunks are in. */
#pragma once

#include "cli/trace/trace.h"
#include "cli/trace/warnings.h"

/* `path` is as for output_file_open. What was cut, damaged or missing is added to `warnings`. */
bool export_nettrace(const struct trace_run *run, const char *path, struct warnings *warnings,
                     struct error *error);
