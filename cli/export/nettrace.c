#include "cli/export/nettrace.h"

#include <errno.h>

#include "cli/export/output_file.h"
#include "cli/trace/stream.h"
#include "lib/nettrace/writer.h"

#define END_MARKER 1

struct exporter {
    struct output_file file;
    struct nettrace_writer *writer;
    VEC(uint32_t) type_ids; /* the writer's, by the index of the current file's type; 0: none yet */
    uint8_t last_byte;
};

static bool out_of_memory(struct error *error)
{
    return error_set_system(error, ENOMEM, "cannot join the chunks");
}

static bool copy_bytes(void *context, const uint8_t *bytes, size_t size, struct error *error)
{
    struct exporter *exporter = context;
    exporter->last_byte = bytes[size - 1];
    return output_file_write(&exporter->file, bytes, size, error);
}

/* One file is copied, so that what we do not understand of another writer's is kept. */
static bool copy_file(struct exporter *exporter, const struct trace_run *run,
                      struct warnings *warnings, struct error *error)
{
    struct trace_sink sink = {.whole_bytes = copy_bytes, .context = exporter};
    if (trace_stream_run(run, &sink, warnings, error) > TRACE_PARTIAL)
        return false;
    /* Every other item ends in a different tag. */
    return exporter->last_byte == END_MARKER ||
           output_file_write(&exporter->file, &(uint8_t){END_MARKER}, 1, error);
}

static bool drain(struct exporter *exporter, struct error *error)
{
    struct buf *output = nettrace_writer_output(exporter->writer);
    if (output->failed)
        return out_of_memory(error);
    bool ok = output_file_write(&exporter->file, output->data, output->size, error);
    buf_clear(output);
    return ok;
}

/* The chunks of a run share one clock, so the first one's header serves for all. */
static bool on_header(void *context, const struct nettrace_header *header, struct error *error)
{
    struct exporter *exporter = context;
    exporter->type_ids.count = 0;
    if (!exporter->writer)
        exporter->writer = nettrace_writer_new(header);
    return exporter->writer || out_of_memory(error);
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct exporter *exporter = context;
    const struct nettrace_type *type = event->type;
    while (exporter->type_ids.count <= type->index) {
        if (!VEC_PUSH(&exporter->type_ids, 0))
            return out_of_memory(error);
    }
    uint32_t *id = &exporter->type_ids.items[type->index];
    if (*id == 0)
        *id = nettrace_writer_type(exporter->writer, type->definition, type->definition_size);
    nettrace_writer_event(exporter->writer, *id, event);
    return drain(exporter, error);
}

static void on_lost(void *context, uint64_t count)
{
    const struct exporter *exporter = context;
    nettrace_writer_lost(exporter->writer, count);
}

static bool join_files(struct exporter *exporter, const struct trace_run *run,
                       struct warnings *warnings, struct error *error)
{
    struct trace_sink sink = {{on_header, on_event, on_lost, NULL}, .context = exporter};
    if (trace_stream_run(run, &sink, warnings, error) > TRACE_PARTIAL)
        return false;
    nettrace_writer_finish(exporter->writer);
    return drain(exporter, error);
}

bool export_nettrace(const struct trace_run *run, const char *path, struct warnings *warnings,
                     struct error *error)
{
    struct exporter exporter = {0};
    if (!output_file_open(&exporter.file, path, error))
        return false;
    bool ok = run->file_count == 1 && !run->redacted ? copy_file(&exporter, run, warnings, error)
                                                     : join_files(&exporter, run, warnings, error);
    nettrace_writer_free(exporter.writer);
    VEC_RELEASE(&exporter.type_ids);
    return output_file_close(&exporter.file, ok, error);
}
