/* `selftrace diff` of two traces: all that it finds, which its three outputs show. */
#pragma once

#include "cli/diff/functions.h"
#include "cli/diff/job.h"

/* Zero it, fill in the first group, open the sides' traces, and call diff_load and diff_compare. */
struct diff {
    struct diff_job *job;
    struct side sides[SIDE_COUNT];
    enum view view;
    bool per_second;
    bool inclusive;
    bool redacted;

    bool physical; /* the stacks are as they were on the threads, as asked or as needed */
    bool detail_differs;
    bool without_inlined; /* some functions, which only one trace tells of */
    struct comparison by_route;
    series_changes routes; /* none unless both have them */
    struct comparison comparison;
    series_changes functions;
    series_changes callers; /* see callers_find; none where `inclusive` lists them all */
};

/* Reads both traces, at the detail that both have. */
bool diff_load(struct diff *diff, struct model_options loading, struct error *error);
/* Fails where a trace lacks what a rule or the view needs: a gate never passes for want of data. */
bool diff_compare(struct diff *diff, struct error *error);
enum view diff_default_view(const struct diff *diff);
bool diff_has(const struct diff *diff, size_t measure);
/* The trace's path, where it may be shown. */
const char *diff_path(const struct diff *diff, size_t index);
void diff_release(struct diff *diff);

void diff_put(struct sheet *sheet, const struct diff *diff);
/* Makes a gate's text. `culprit` is the change of the gate's culprit, if it has one. */
char *diff_describe_gate(const struct diff *diff, const struct gate *gate,
                         const struct change *culprit);
