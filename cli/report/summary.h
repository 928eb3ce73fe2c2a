#pragma once

#include "cli/report/report.h"

/* `analyses` is NULL for a pipe. */
void summary_put(struct sheet *sheet, const struct model *model, const struct analyses *analyses,
                 const struct report_options *options);
