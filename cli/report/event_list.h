/* `report events --list`: each event with its fields and its stack, written as the trace is read.
 */
#pragma once

#include <stdio.h>

#include "cli/report/report.h"

/* Loads `model` on the way. Release it either way. */
bool event_list_write(struct model *model, const struct trace *trace,
                      const struct model_options *loading, const struct report_options *options,
                      FILE *out, struct error *error);
