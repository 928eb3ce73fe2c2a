/* `convert --format html`: a trace's findings, timeline, flame graph and reports in one file. */
#pragma once

#include "cli/export/recording.h"

/* From a recording of ANALYSIS_ALL. `view` is shown first, and commands name `trace_name`. */
bool trace_page_write(const struct recording *recording, enum view view, const char *trace_name,
                      const char *path, struct error *error);
