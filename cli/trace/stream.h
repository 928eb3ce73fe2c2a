/* Streams a run's files through the nettrace reader, each as far as it can be read. */
#pragma once

#include "cli/trace/trace.h"
#include "cli/trace/unpack.h"
#include "cli/trace/warnings.h"
#include "lib/nettrace/reader.h"

/*
 * Each file is a stream of its own: it starts with `header`, and its types and stack serials mean
 * nothing in the next. A callback that fails must set the error's code, since 0 stands for damage.
 */
struct trace_sink {
    struct nettrace_callbacks callbacks;
    unpack_fn *whole_bytes; /* the stream itself, as far as it is sound; may be NULL */
    void *context;
};

enum trace_outcome {
    TRACE_WHOLE,
    TRACE_PARTIAL,    /* something is open, cut, damaged or missing, and `warnings` says what */
    TRACE_UNREADABLE, /* no file has even a header; `error` says why */
    TRACE_FAILED,     /* a callback failed, or memory ran out; `error` says why */
};

enum trace_outcome trace_stream_run(const struct trace_run *run, const struct trace_sink *sink,
                                    struct warnings *warnings, struct error *error);
