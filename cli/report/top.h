/* The table of the heaviest functions, which the summary shows too. */
#pragma once

#include <jansson.h>

#include "cli/report/report.h"

report_fn top_put_text;
/* An object with `view`, `sorted_by`, `total_us` and `functions`. */
json_t *top_json(const struct model *model, const struct report_options *options);
