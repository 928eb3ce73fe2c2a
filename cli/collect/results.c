#include "cli/collect/results.h"

#include "cli/base/command.h"
#include "cli/collect/main_run.h"
#include "cli/export/nettrace.h"
#include "cli/model/lines.h"
#include "lib/base/clock.h"

static bool write_run(const struct trace_run *run, struct buf *path, const struct exporter *also)
{
    const struct chunk_name *name = &run->files[0].name;
    SCOPED(warnings) warnings = {0};
    struct error error;
    bool ok = export_nettrace(run, buf_text(path), &warnings, &error);
    warnings_say(&warnings);
    if (ok)
        command_say("wrote %s (%s, process %u)", buf_text(path), name->program, name->process_id);
    else
        command_say("%s", error.message);
    /* The trace is safe by now, so this failure neither keeps the chunks nor hides CMD's status. */
    if (ok && also && !export_beside(buf_text(path), also, &error))
        command_say("warning: there is no %s file: %s", also->name, error.message);
    return ok;
}

static bool write_runs(struct trace *trace, const struct destination *destination,
                       const struct exporter *also)
{
    const struct trace_run *main_run = main_run_choose(trace);
    SCOPED(buf) main_file = {0}, other_file = {0};
    destination_main_file(destination, main_run->files[0].name.program, &main_file);
    bool ok = write_run(main_run, &main_file, also);
    VEC_FOREACH (run, &trace->runs) {
        if (run == main_run)
            continue;
        buf_clear(&other_file);
        destination_other_file(destination, buf_text(&main_file), run->files[0].name.program,
                               run->files[0].name.process_id, &other_file);
        ok &= write_run(run, &other_file, also);
    }
    return ok;
}

static bool merge_runs(struct trace *trace, const struct destination *destination)
{
    SCOPED(buf) path = {0};
    SCOPED(warnings) warnings = {0};
    struct error error;
    destination_main_file(destination, "trace", &path);
    bool ok =
        export_nettrace_trace(trace, &(struct selection){0}, buf_text(&path), &warnings, &error);
    warnings_say(&warnings);
    if (ok)
        command_say("wrote %s (%zu process%s)", buf_text(&path), trace->runs.count,
                    trace->runs.count == 1 ? "" : "es");
    else
        command_say("%s", error.message);
    return ok;
}

enum results_outcome results_write(const char *chunks, const struct destination *destination,
                                   const struct exporter *also, bool one_file, const char *root)
{
    SCOPED(trace) trace = {0};
    struct error error;
    enum results_outcome outcome = RESULTS_FAILED;
    bool is_open = trace_open(&trace, chunks, &error);
    trace_add_lines(&trace, &(struct selection){.root = root});
    if (!is_open)
        command_say("%s", error.message);
    else if (trace.runs.count == 0)
        outcome = RESULTS_NONE;
    else if (one_file ? merge_runs(&trace, destination) : write_runs(&trace, destination, also))
        outcome = RESULTS_WRITTEN;
    return outcome;
}

enum results_outcome results_count(const struct destination *destination)
{
    SCOPED(trace) trace = {0};
    struct error error;
    size_t count = 0;
    /* The clock may have stepped back since the start. */
    time_t elapsed = (time_t)((clock_now() - destination->started_at) / NS_PER_S);
    time_t started = MIN(destination->started, time(NULL) - elapsed);
    if (trace_open(&trace, destination->path, &error)) {
        VEC_FOREACH (file, &trace.files)
            count += file->written.tv_sec >= started;
    } else {
        command_say("%s", error.message);
    }
    if (count == 0)
        return RESULTS_NONE;
    command_say("wrote %zu chunk%s in %s", count, count == 1 ? "" : "s", destination->path);
    return RESULTS_WRITTEN;
}
