#include "cli/trace/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/export/redact.h"

#define SIGNATURE_BYTES 32 /* the reader is past these only once it has read the header */

struct stream {
    const struct trace_sink *sink;
    struct nettrace_reader *reader;
    struct buf unsure; /* bytes that are not yet part of a whole item */
    bool sink_failed;
    struct redactor redactor;
};

static bool redact_header(void *context, const struct nettrace_header *header, struct error *error)
{
    struct stream *stream = context;
    const struct trace_sink *sink = stream->sink;
    redactor_start_file(&stream->redactor, header);
    return !sink->callbacks.header || sink->callbacks.header(sink->context, header, error);
}

static bool redact_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct stream *stream = context;
    const struct trace_sink *sink = stream->sink;
    struct nettrace_event safe = *event;
    safe.thread_name = NULL;
    if (!redactor_apply(&stream->redactor, &safe))
        return error_set_system(error, ENOMEM, "cannot redact an event");
    return !sink->callbacks.event || sink->callbacks.event(sink->context, &safe, error);
}

static void pass_lost(void *context, uint64_t count)
{
    const struct trace_sink *sink = ((const struct stream *)context)->sink;
    if (sink->callbacks.lost)
        sink->callbacks.lost(sink->context, count);
}

static void pass_sequence_point(void *context, uint64_t timestamp)
{
    const struct trace_sink *sink = ((const struct stream *)context)->sink;
    if (sink->callbacks.sequence_point)
        sink->callbacks.sequence_point(sink->context, timestamp);
}

static const struct nettrace_callbacks redacting = {redact_header, redact_event, pass_lost,
                                                    pass_sequence_point};

static bool has_header(const struct stream *stream)
{
    return nettrace_reader_offset(stream->reader) > SIGNATURE_BYTES;
}

static bool take(void *context, const uint8_t *bytes, size_t size, struct error *error)
{
    struct stream *stream = context;
    const struct trace_sink *sink = stream->sink;
    uint64_t before = has_header(stream) ? nettrace_reader_offset(stream->reader) : 0;
    bool ok = nettrace_reader_feed(stream->reader, bytes, size, error);
    stream->sink_failed = !ok && error->code != 0;
    if (!sink->whole_bytes || stream->sink_failed)
        return ok;

    size_t whole = has_header(stream) ? nettrace_reader_offset(stream->reader) - before : 0;
    buf_put(&stream->unsure, bytes, size);
    if (stream->unsure.failed)
        return error_set_system(error, ENOMEM, "cannot keep a block");
    if (whole == 0)
        return ok;
    stream->sink_failed = !sink->whole_bytes(sink->context, stream->unsure.data, whole, error);
    buf_consume(&stream->unsure, whole);
    return ok && !stream->sink_failed;
}

/* The agent may have closed, and so renamed, an open chunk since it was listed. */
static int open_file(const struct trace_file *file)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT || !file->name.open)
        return fd;
    char *closed = strndup(file->path, strlen(file->path) - strlen(CHUNK_NAME_OPEN_SUFFIX));
    fd = closed ? open(closed, O_RDONLY | O_CLOEXEC) : -1;
    free(closed);
    return fd;
}

static bool read_file(struct stream *stream, const struct trace_file *file, struct error *error)
{
    int fd = open_file(file);
    if (fd < 0)
        return error_set_system(error, errno, "cannot open it");
    bool ok = unpack_file(fd, take, stream, error);
    close(fd);
    if (!ok || nettrace_reader_ended(stream->reader))
        return ok;
    if (!has_header(stream))
        return error_set(error, "it is empty or cut short before the end of its header");
    if (file->name.open)
        return error_set(error, "it was never closed: the process still runs, or was killed");
    return error_set(error, "it is cut short, with no end marker");
}

static enum trace_outcome stream_file(const struct trace_file *file, const struct trace_sink *sink,
                                      bool redacted, struct error *error)
{
    struct stream stream = {.sink = sink};
    stream.reader = redacted ? nettrace_reader_new(&redacting, &stream)
                             : nettrace_reader_new(&sink->callbacks, sink->context);
    if (!stream.reader) {
        error_set_system(error, ENOMEM, "cannot read %s", file->path);
        return TRACE_FAILED;
    }
    enum trace_outcome outcome = TRACE_WHOLE;
    if (!read_file(&stream, file, error)) {
        error_prefix(error, "%s", file->path);
        if (stream.sink_failed || error->code == ENOMEM)
            outcome = TRACE_FAILED;
        else
            outcome = has_header(&stream) ? TRACE_PARTIAL : TRACE_UNREADABLE;
    }
    nettrace_reader_free(stream.reader);
    redactor_release(&stream.redactor);
    buf_release(&stream.unsure);
    return outcome;
}

enum trace_outcome trace_stream_run(const struct trace_run *run, const struct trace_sink *sink,
                                    struct warnings *warnings, struct error *error)
{
    bool whole = true;
    bool readable = false;
    for (size_t i = 0; i < run->file_count; i++) {
        const struct trace_file *file = &run->files[i];
        uint32_t missing = i > 0 ? file->name.sequence - file[-1].name.sequence - 1 : 0;
        if (missing > 0)
            warnings_add(warnings, "%s: %u chunk%s missing before this one", file->path, missing,
                         missing == 1 ? " is" : "s are");

        enum trace_outcome outcome = stream_file(file, sink, run->redacted, error);
        if (outcome == TRACE_FAILED)
            return outcome;
        if (outcome == TRACE_PARTIAL)
            warnings_add(warnings, "%s; it was read up to there", error->message);
        if (outcome == TRACE_UNREADABLE && run->file_count > 1)
            warnings_add(warnings, "%s; it was left out", error->message);
        readable |= outcome != TRACE_UNREADABLE;
        whole &= outcome == TRACE_WHOLE && missing == 0;
    }
    return whole ? TRACE_WHOLE : readable ? TRACE_PARTIAL : TRACE_UNREADABLE;
}
