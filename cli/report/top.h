/* The table of the heaviest functions, which the summary shows too. */
#pragma once

#include <jansson.h>

#include "cli/report/report.h"

report_fn top_put_text;
/* An object with `view`, `sorted_by`, `total_us` and `functions`. */
json_t *top_json(const struct model *model, const struct report_options *options);
/* Adds a field whose name ends in the view's unit, and returns `object`, or frees it and gives
 * NULL. */
json_t *top_add_weight(json_t *object, const char *name, enum view view, uint64_t weight);
