/* A sample's labels in pprof: the program's own, then `route` and `span_id` unless it set those. */
#pragma once

#include "cli/model/model.h"

/* Pyroscope makes a series of each value of every label but this, which links to a span. */
#define SPAN_LABEL "span_id"
#define ROUTE_LABEL "route"

/* All zeros labels everything. */
struct sample_labeller {
    bool without_route;
    bool without_span;
    size_t most_labels; /* the route is left out rather than go beyond; 0 for any number */
    size_t most_routes; /* later ones are all "(others)"; 0 for any number */
    struct map routes;
};

/* Replaces `out` by "key=value" lines, and gives their text. */
const char *sample_labels(struct sample_labeller *labeller, const struct model_sample *sample,
                          struct buf *out);
void sample_labeller_release(struct sample_labeller *labeller);
