/* Streams a run's files through the nettrace reader, each as far as it can be read. */
#pragma once

#include "cli/base/warnings.h"
#include "cli/trace/trace.h"
#include "cli/trace/unpack.h"
#include "lib/nettrace/reader.h"

/*
 * Each file is a stream of its own: it starts with `header`, and its types and stack serials mean
 * nothing in the next. A callback that fails must set the error's code, since 0 stands for damage.
 */
struct trace_sink {
    struct nettrace_callbacks callbacks;
    unpack_fn *whole_bytes; /* the stream itself, as far as it is sound; may be NULL */
    void *context;
    bool *ended;                  /* set once a file's end marker has been read; may be NULL */
    bool ignores_exception_texts; /* which are then not masked: in a storm, that is half the work */
    bool redacts_contexts;        /* by itself, after it has selected by them */
};

enum trace_outcome {
    TRACE_WHOLE,
    TRACE_PARTIAL,    /* something is open, cut, damaged or missing, and `warnings` says what */
    TRACE_UNREADABLE, /* no file has even a header; `error` says why */
    TRACE_FAILED,     /* a callback failed; `error` says why */
};

enum trace_outcome trace_stream_run(const struct trace_run *run, const struct trace_sink *sink,
                                    struct warnings *warnings, struct error *error);

/* The same, a piece at a time, so that several runs can be read side by side. */
struct trace_stream;

/* The arguments must outlive it. */
struct trace_stream *trace_stream_new(const struct trace_run *run, const struct trace_sink *sink,
                                      struct warnings *warnings);
/* False once there is no more, and then sets `*outcome`. */
bool trace_stream_step(struct trace_stream *stream, enum trace_outcome *outcome,
                       struct error *error);
void trace_stream_free(struct trace_stream *stream);
