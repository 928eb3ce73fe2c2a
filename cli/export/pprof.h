/* pprof's format: a gzipped protocol buffer, as profile.proto in google/pprof defines it. */
#pragma once

#include "cli/analysis/model.h"

/* `path` is as for output_file_open. */
bool export_pprof(const struct model *model, enum view view, const char *path, struct error *error);
