/* The one table of exporters, from which `convert`, `collect --format` and their help follow. */
#pragma once

#include "cli/export/export.h"

/* The row `ROW(x)` stands for `x_exporter`, which is defined in a file of its own. */
#define FORMATS(ROW) ROW(html) ROW(speedscope) ROW(chromium) ROW(pprof) ROW(folded) ROW(nettrace)

#define DECLARE_EXPORTER(name) extern const struct exporter name##_exporter;
FORMATS(DECLARE_EXPORTER)

extern const struct exporter *const formats[];
/* Their names in the same order, ended by NULL, as an option's `choices`. */
extern const char *format_names[];
/* The help of `collect --format`. */
extern char formats_beside_help[];

/* Appends a line of help for each. */
void formats_describe(struct buf *out);
/* Appends "a, b or c". */
void formats_put_names(struct buf *out);
