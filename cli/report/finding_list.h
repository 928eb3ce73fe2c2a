/* The summary's findings. */
#pragma once

#include "cli/analyses/findings.h"
#include "cli/report/report.h"

/* `selection` is as `same_selection` of struct report_options. */
void finding_list_put(struct sheet *sheet, const struct analyses *analyses,
                      const char *const *selection);
/* The command line that shows the finding's method, in place of what `command` held. */
const char *finding_next_command(const struct analyses *analyses, const struct finding *finding,
                                 const char *const *selection, struct buf *command);
