/* Writes a trace in any format that is made from the model. cli/formats has the table of them. */
#pragma once

#include "cli/export/recording.h"

/* `path` is as for output_file_open. */
typedef bool export_fn(struct recording *recording, enum view view, const char *path,
                       struct error *error);

/* Single samples cost a second reading and memory, so only the formats that show time get them. */
enum export_shape {
    EXPORT_SUMS,     /* of one view, by stack */
    EXPORT_LABELLED, /* the same, and by labels, route and span where a trace can have those */
    EXPORT_THREADS,  /* as sums; but with --split thread, single samples */
    EXPORT_TIMELINE, /* single samples of one view, whose threads are the format's own tracks */
    EXPORT_REPORT,   /* single samples of every view, of which one is shown first */
};

struct exporter {
    const char *name;      /* as --format takes it */
    const char *extension; /* without the first dot */
    const char *help;
    export_fn *write; /* NULL for nettrace, which is not made from the model: see nettrace.h */
    enum export_shape shape;
    unsigned analyses; /* as for analyses_init; they come with single samples */
    bool with_lines;   /* it tells of lines, so the model has them even without --lines */
    bool lacks_unit;   /* the file does not say what its numbers are, so the command does */
};

struct export_request {
    const struct exporter *exporter;
    bool view_given;
    enum view view;
    bool prefers_wall;            /* with no view given, if the trace has that one */
    struct model_options loading; /* without an observer */
};

/* `path` is as for output_file_open. Says on stderr what it wrote, and the warnings. */
bool export_trace(const struct trace *trace, const struct export_request *request, const char *path,
                  struct error *error);
/* Beside a nettrace file, its wall time if that was recorded. */
bool export_beside(const char *nettrace_path, const struct exporter *exporter, struct error *error);
