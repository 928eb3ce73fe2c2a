/* Chromium's Trace Event format: a timeline of each thread's stacks, with GC and JIT spans. */
#pragma once

#include "cli/export/recording.h"

#define CHROMIUM_ANALYSES (ANALYSIS_GC | ANALYSIS_JIT)

/* `path` is as for output_file_open. */
bool export_chromium(struct recording *recording, enum view view, const char *path,
                     struct error *error);
