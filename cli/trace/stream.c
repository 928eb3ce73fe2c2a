#include "cli/trace/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/trace/redact.h"
#include "lib/events/runtime_events.h"
#include "lib/events/secret_texts.h"
#include "lib/events/selftrace_events.h"

#define SIGNATURE_BYTES 32 /* the reader is past these only once it has read the header */

struct stream {
    const struct trace_sink *sink;
    struct nettrace_reader *reader;
    bool sink_failed;
    struct redactor redactor;
    int fd;
    struct unpacker *unpacker;
};

struct trace_stream {
    const struct trace_run *run;
    const struct trace_sink *sink;
    struct warnings *warnings;
    size_t index;       /* of the file that is being read, or that comes next */
    struct stream file; /* its reader is NULL between two files */
    bool damaged;
    bool readable;
    bool has_read_appendix;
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
    if (!sink->redacts_contexts ||
        !event_is_of(event->type, SELFTRACE_PROVIDER, SELFTRACE_EVENT_CONTEXT))
        redactor_apply(&stream->redactor, &safe);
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
    bool ok = nettrace_reader_feed(stream->reader, bytes, size, error);
    stream->sink_failed = !ok && error->code != 0;
    struct cursor whole = nettrace_reader_whole_bytes(stream->reader);
    if (!sink->whole_bytes || stream->sink_failed || whole.left == 0)
        return ok;
    stream->sink_failed = !sink->whole_bytes(sink->context, whole.at, whole.left, error);
    return ok && !stream->sink_failed;
}

/* The agent may have closed, and so renamed, an open chunk since it was listed. */
static int open_file(const struct trace_file *file)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT || !file->name.open)
        return fd;
    char *closed = strndup(file->path, strlen(file->path) - strlen(CHUNK_NAME_OPEN_SUFFIX));
    fd = open(closed, O_RDONLY | O_CLOEXEC);
    free(closed);
    return fd;
}

static unsigned locate_all_but_exceptions(const struct nettrace_type *type)
{
    unsigned texts = secrets_locate(type);
    return texts == EVENT_TEXTS_OF_EXCEPTION ? EVENT_TEXTS_NONE : texts;
}

static struct nettrace_reader *new_reader(struct trace_stream *run)
{
    return run->run->redacted ? nettrace_reader_new(&redacting, &run->file)
                              : nettrace_reader_new(&run->sink->callbacks, run->sink->context);
}

static bool begin_file(struct trace_stream *run, const struct trace_file *file, struct error *error)
{
    uint32_t missing = run->index > 0 ? file->name.sequence - file[-1].name.sequence - 1 : 0;
    if (missing > 0)
        warnings_add(run->warnings, "%s: %u chunk%s missing before this one", file->path, missing,
                     missing == 1 ? " is" : "s are");
    run->damaged |= missing > 0;

    struct stream *stream = &run->file;
    *stream = (struct stream){.sink = run->sink, .fd = open_file(file)};
    if (stream->fd < 0)
        return error_set_system(error, errno, "cannot open it");
    stream->reader = new_reader(run);
    struct nettrace_masker masker = {run->sink->ignores_exception_texts ? locate_all_but_exceptions
                                                                        : secrets_locate,
                                     secrets_mask_event};
    nettrace_reader_mask(stream->reader, masker);
    stream->unpacker = unpacker_new(stream->fd, take, stream);
    return true;
}

static void close_file(struct stream *stream)
{
    if (stream->fd >= 0)
        close(stream->fd);
    unpacker_free(stream->unpacker);
    nettrace_reader_free(stream->reader);
    redactor_release(&stream->redactor);
    *stream = (struct stream){.fd = -1};
}

static bool check_end(const struct stream *stream, const struct trace_file *file,
                      struct error *error)
{
    if (nettrace_reader_ended(stream->reader))
        return true;
    if (!has_header(stream))
        return error_set(error, "it is empty or cut short before the end of its header");
    if (file->name.open)
        return error_set(error, "it was never closed: the process still runs, or was killed");
    return error_set(error, "it is cut short, with no end marker");
}

/* False if the failure is not the file's. */
static bool end_file(struct trace_stream *run, const struct trace_file *file, bool ok,
                     struct error *error)
{
    struct stream *stream = &run->file;
    bool readable = stream->reader && has_header(stream);
    if (run->sink->ended)
        *run->sink->ended = readable && nettrace_reader_ended(stream->reader);
    ok = ok && check_end(stream, file, error);
    bool failed = !ok && stream->sink_failed;
    close_file(stream);
    run->index++;
    run->readable |= readable;
    run->damaged |= !ok;
    if (!ok)
        error_prefix(error, "%s", file->path);
    if (!ok && !failed && (readable || run->run->file_count > 1))
        warnings_add(run->warnings, "%s; it was %s", error->message,
                     readable ? "read up to there" : "left out");
    return !failed;
}

static bool read_appendix(struct trace_stream *run, struct error *error)
{
    const struct buf *bytes = &run->run->appendix;
    run->has_read_appendix = true;
    run->file = (struct stream){run->sink, new_reader(run), .fd = -1};
    bool ok = nettrace_reader_feed(run->file.reader, bytes->data, bytes->size, error);
    close_file(&run->file);
    return ok;
}

struct trace_stream *trace_stream_new(const struct trace_run *run, const struct trace_sink *sink,
                                      struct warnings *warnings)
{
    struct trace_stream *stream = malloc(sizeof *stream);
    *stream = (struct trace_stream){run, sink, warnings, .file.fd = -1};
    return stream;
}

bool trace_stream_step(struct trace_stream *stream, enum trace_outcome *outcome,
                       struct error *error)
{
    if (stream->index == stream->run->file_count) {
        if (stream->run->appendix.size > 0 && !stream->has_read_appendix) {
            if (read_appendix(stream, error))
                return true;
            *outcome = TRACE_FAILED;
            return false;
        }
        *outcome = stream->readable ? TRACE_PARTIAL : TRACE_UNREADABLE;
        if (!stream->damaged)
            *outcome = TRACE_WHOLE;
        return false;
    }
    const struct trace_file *file = &stream->run->files[stream->index];
    bool ended = false;
    bool ok = (stream->file.reader || begin_file(stream, file, error)) &&
              unpacker_step(stream->file.unpacker, &ended, error);
    if ((ok && !ended) || end_file(stream, file, ok, error))
        return true;
    *outcome = TRACE_FAILED;
    return false;
}

void trace_stream_free(struct trace_stream *stream)
{
    if (stream)
        close_file(&stream->file);
    free(stream);
}

enum trace_outcome trace_stream_run(const struct trace_run *run, const struct trace_sink *sink,
                                    struct warnings *warnings, struct error *error)
{
    struct trace_stream stream = {run, sink, warnings, .file.fd = -1};
    enum trace_outcome outcome;
    while (trace_stream_step(&stream, &outcome, error))
        continue;
    return outcome;
}
