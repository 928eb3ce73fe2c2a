/* The reports over a loaded model. Each appends its text or JSON to `out`; check `out->failed`. */
#pragma once

#include "cli/analysis/model.h"

struct report_options {
    bool json;
    enum view view;
    size_t function_count;
    bool inclusive;
    size_t width;           /* that names are cut to fit; 0 leaves them whole */
    const char *event_name; /* only events with this in `provider/name`, in any case; or NULL */
};

typedef void report_fn(const struct model *model, const struct report_options *options,
                       struct buf *out);

report_fn report_summary;
report_fn report_top;
report_fn report_events;
