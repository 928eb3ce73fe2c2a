/* `report wall`: where threads ran, waited for a CPU and were blocked. */
#pragma once

#include "cli/report/report.h"

bool wall_write(struct report_request *request, struct model *model, struct buf *out,
                struct error *error);
