/* Reads one run into the model. */
#pragma once

#include "cli/analysis/model.h"
#include "cli/trace/stream.h"

/* Adds a process, unless the outcome is TRACE_UNREADABLE. */
enum trace_outcome run_load(struct model *model, const struct trace_run *run,
                            const struct model_options *options, struct error *error);
