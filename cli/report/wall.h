/* `report wall`: where threads ran, waited for a CPU and were blocked. */
#pragma once

#include "cli/export/recording.h"
#include "cli/report/report.h"

bool wall_write(struct report_request *request, struct model *model, struct buf *out,
                struct error *error);
/* The same text, of samples that are loaded already. */
void wall_put_recording(const struct recording *recording, const struct report_options *options,
                        struct buf *out);
