/* `topN --callers` and `--callees`: how one function's weight divides among its neighbours. */
#pragma once

#include "cli/report/report.h"

/* Fails unless the options name exactly one function of the view. */
bool relatives_put(struct sheet *sheet, const struct model *model,
                   const struct report_options *options, struct error *error);
/* The one function of the view that `text` names. */
bool relatives_find(const struct model *model, enum view view, const char *text,
                    struct ranked_function *method, struct error *error);
/* What the function weighs in all, which the shares of its parts refer to. */
void relatives_put_totals(struct sheet *sheet, const struct model *model, enum view view,
                          const struct ranked_function *method);
