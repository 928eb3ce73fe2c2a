/* The diagnostics command that makes a runtime start createdump on itself. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"

enum dump_type {
    DUMP_FULL,
    DUMP_HEAP,
    DUMP_MINI,
    DUMP_TRIAGE,
    DUMP_TYPE_COUNT,
};

/* "Full", "Heap", "Mini", "Triage", NULL */
extern const char *const dump_type_names[];

struct dump_request {
    const char *path; /* as the process sees it */
    enum dump_type type;
    bool logging;      /* to the process's stdout */
    bool crash_report; /* PATH.crashreport.json */
    bool plain;        /* for runtimes before .NET 7, which refuse without saying why */
};

/* Appends a path as createdump takes it: as a pattern, in which %p is the PID. */
void dump_path_write(struct buf *out, const char *path);
/*
 * Replaces the contents of `out`. The runtime answers once createdump has ended, and accepts even
 * if a signal ended it, so ask dump_file_check afterwards.
 */
void dump_request_write(struct buf *out, const struct dump_request *request);
/* Appends, as one line, what createdump said. `payload` is that of a refusal, HRESULT and all. */
void dump_refusal_read(struct cursor payload, struct buf *reason);
/* The same from the lines that createdump prints to stderr. */
void dump_complaints_read(const char *said, struct buf *reason);
/* Fails, with "incomplete" in the message, unless `path` is a core file with all its segments. */
bool dump_file_check(const char *path, uint64_t *size, struct error *error);
