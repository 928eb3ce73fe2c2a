#include "cli/export/nettrace.h"

#include <errno.h>

#include "cli/export/nettrace_merge.h"
#include "cli/model/model.h"
#include "cli/trace/stream.h"
#include "lib/nettrace/writer.h"

#define END_MARKER 1

struct run_writer {
    struct output_file file;
    struct nettrace_writer *writer;
    VEC(uint32_t) type_ids; /* the writer's, by the index of the current file's type; 0: none yet */
    uint32_t format_version;
};

static bool copy_bytes(void *context, const uint8_t *bytes, size_t size, struct error *error)
{
    struct run_writer *run_writer = context;
    return output_file_write(&run_writer->file, bytes, size, error);
}

static bool note_version(void *context, const struct nettrace_header *header, struct error *error)
{
    (void)error;
    ((struct run_writer *)context)->format_version = header->format_version;
    return true;
}

/* One file is copied, so that what we do not understand of another writer's is kept. */
static bool copy_file(struct run_writer *run_writer, const struct trace_run *run,
                      struct warnings *warnings, struct error *error)
{
    bool ended = false;
    struct trace_sink sink = {{.header = note_version}, copy_bytes, run_writer, .ended = &ended};
    if (trace_stream_run(run, &sink, warnings, error) > TRACE_PARTIAL)
        return false;
    if (ended)
        return true;
    return run_writer->format_version >= 6
               ? output_file_write(&run_writer->file, &(uint32_t){0}, sizeof(uint32_t), error)
               : output_file_write(&run_writer->file, &(uint8_t){END_MARKER}, 1, error);
}

static bool drain(struct run_writer *run_writer, struct error *error)
{
    struct buf *output = nettrace_writer_output(run_writer->writer);
    bool ok = output_file_write(&run_writer->file, output->data, output->size, error);
    buf_clear(output);
    return ok;
}

/* The chunks of a run share one clock, so the first one's header serves for all. */
static bool on_header(void *context, const struct nettrace_header *header, struct error *error)
{
    struct run_writer *run_writer = context;
    run_writer->type_ids.count = 0;
    if (header->format_version >= 6)
        return error_set_system(error, ENOTSUP, "cannot join version 6 to version 4");
    if (!run_writer->writer)
        run_writer->writer = nettrace_writer_new(header);
    return true;
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct run_writer *run_writer = context;
    const struct nettrace_type *type = event->type;
    while (run_writer->type_ids.count <= type->index)
        VEC_PUSH(&run_writer->type_ids, 0);
    uint32_t *id = &run_writer->type_ids.items[type->index];
    if (*id == 0)
        *id = nettrace_writer_type(run_writer->writer, type->definition, type->definition_size);
    nettrace_writer_event(run_writer->writer, *id, event);
    return drain(run_writer, error);
}

static void on_lost(void *context, uint64_t count)
{
    const struct run_writer *run_writer = context;
    nettrace_writer_lost(run_writer->writer, count);
}

static bool join_files(struct run_writer *run_writer, const struct trace_run *run,
                       struct warnings *warnings, struct error *error)
{
    struct trace_sink sink = {{on_header, on_event, on_lost, NULL}, .context = run_writer};
    if (trace_stream_run(run, &sink, warnings, error) > TRACE_PARTIAL)
        return false;
    nettrace_writer_finish(run_writer->writer);
    return drain(run_writer, error);
}

static bool write_run(struct run_writer *run_writer, const struct trace_run *run,
                      struct warnings *warnings, struct error *error)
{
    if (run->file_count == 1 && !run->redacted && run->appendix.size == 0)
        return copy_file(run_writer, run, warnings, error);
    struct run_info info;
    if (run->files[0].is_regular && run_info_read(&info, run, error) && info.format_version >= 6)
        return nettrace_merge(run, 1, NULL, &run_writer->file, warnings, error);
    return join_files(run_writer, run, warnings, error);
}

bool export_nettrace(const struct trace_run *run, const char *path, struct warnings *warnings,
                     struct error *error)
{
    struct run_writer run_writer = {0};
    if (!output_file_open(&run_writer.file, path, error))
        return false;
    bool ok = write_run(&run_writer, run, warnings, error);
    nettrace_writer_free(run_writer.writer);
    VEC_RELEASE(&run_writer.type_ids);
    return output_file_close(&run_writer.file, ok, error);
}

/* Which of a plain file's processes `process` means; none where it is not of version 6. */
static bool pick_processes(const struct trace *trace, const char *process, struct map *ids,
                           struct error *error)
{
    const struct trace_run *run = &trace->runs.items[0];
    if (!run->files[0].is_regular)
        return error_set(error, "%s: %s reads the trace twice, so it needs a file and not a pipe",
                         trace->path, process ? "--process" : "--split");
    struct model model = {0};
    struct run_info info;
    if (!run_info_read(&info, run, error))
        return false;
    if (!process && info.format_version < 6)
        return true;
    bool ok =
        model_load(&model, trace, &(struct model_options){.selection.process = process}, error);
    for (size_t i = 0; ok && info.format_version >= 6 && i < model.processes.count; i++)
        map_add_u64(ids, model.processes.items[i].id_in_file, NULL);
    model_release(&model);
    return ok;
}

bool export_nettrace_trace(const struct trace *trace, const struct selection *selection,
                           const char *path, struct warnings *warnings, struct error *error)
{
    SCOPED(map) kept = {0};
    struct output_file file;
    bool splits = selection->split == SPLIT_PROCESS;
    bool ok = !(selection->process || splits) || trace->process_picked ||
              pick_processes(trace, selection->process, &kept, error);
    if (ok && splits && kept.count > 1)
        ok = error_set(error,
                       "%s holds %zu processes in one file, which --split cannot take apart; "
                       "write each with --process PID, and see `selftrace report` for the PIDs",
                       trace->path, (size_t)kept.count);
    if (ok && trace->runs.count == 1 && (kept.count == 0 || !selection->process)) {
        ok = export_nettrace(trace->runs.items, path, warnings, error);
    } else if (ok && (ok = output_file_open(&file, path, error))) {
        ok = nettrace_merge(trace->runs.items, trace->runs.count, kept.count > 0 ? &kept : NULL,
                            &file, warnings, error);
        ok = output_file_close(&file, ok, error);
    }
    return ok;
}
