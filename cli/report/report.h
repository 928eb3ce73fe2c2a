/* What `selftrace report TRACE NAME` prints. docs/views.md describes each report. */
#pragma once

#include <stdio.h>

#include "cli/analyses/analyses.h"
#include "cli/base/sheet.h"
#include "cli/export/recording.h"
#include "cli/model/ranking.h"

struct report_options {
    enum view view;
    bool view_given;
    bool inclusive;
    bool list;
    bool mine;
    enum grouping grouping;
    const char *event_name; /* only events with this in `provider/name`, in any case; or NULL */
    const char *callers_of; /* or NULL */
    const char *callees_of;
    const char *method;
    /* The trace and the flags that select from it, ended by NULL, for a command to suggest. */
    const char *const *same_selection;
};

/* Set the first five members and zero the rest. */
struct report_request {
    const struct report *report;
    const struct trace *trace;
    struct model_options loading; /* without an observer */
    struct report_options options;
    FILE *stream; /* for what is too long to hold; it comes before the sheet */

    struct model model;
    struct analyses analyses;
};

/* The flags that a report takes, beyond --format, --verbose and those of the selection. */
enum report_flags {
    TAKES_VIEW = 1,
    TAKES_NUMBER = 2,
    TAKES_INCLUSIVE = 4,
    TAKES_LIST = 8,
    TAKES_EVENT = 16,
    TAKES_GROUPS = 32, /* --by, --mine, --callers and --callees */
    TAKES_METHOD = 1 << 9,
    TAKES_ROUTE = 1 << 10, /* of an analysis: its figures obey --route and --trace-id */
};

struct report {
    const char *name;
    const char *help; /* one line of at most 70 characters */
    unsigned flags;
    size_t usual_rows; /* without --number; 0 for ten */

    /* A report of one analysis needs only these. Each process that recorded it is filled in. */
    enum analysis analysis;
    void (*fill)(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process);
    const char *events;  /* that the analysis reads: "garbage collections" */
    const char *profile; /* that records them; NULL where no profile does */

    /* In place of report_write_analysis: loads the request's model and fills the sheet. */
    bool (*write)(struct sheet *sheet, struct report_request *request, struct error *error);
    /* Its part of the HTML page, if it has one and no `fill`. */
    void (*put_recording)(struct sheet *sheet, const struct recording *recording);
};

/* In the order of the help, and ended by NULL. */
extern const struct report *const reports[];

/* Fills the sheet with the whole report. Release the request either way. */
bool report_write(struct sheet *sheet, struct report_request *request, struct error *error);
void report_request_release(struct report_request *request);

/* Loads the model, with `observer` if not NULL, and settles and checks `options.view`. */
bool report_load(struct report_request *request, const struct model_observer *observer,
                 struct error *error);
/* Fails where the trace lacks the report's events. */
bool report_write_analysis(struct sheet *sheet, struct report_request *request,
                           struct error *error);
/* The same, of analyses that are done; nothing where the events were not recorded. */
void report_put_analysis(struct sheet *sheet, const struct report *report,
                         const struct analyses *analyses);
/* Adds `lost`, `losses` and `warnings`, which end every report's JSON. */
void report_put_caveats(struct sheet *sheet, const struct model *model);
