#include "cli/commands/operand.h"

#include <string.h>
#include <unistd.h>

#include "cli/base/installation.h"
#include "cli/counters/file_reader.h"
#include "cli/dump/core.h"
#include "cli/heap/heap_file.h"
#include "lib/base/file.h"
#include "lib/nettrace/snapshot_name.h"

/* A recorder that keeps its window in memory leaves nothing but snapshots. */
static bool fall_back_on_snapshot(struct trace *trace, struct error *error)
{
    char *newest = trace->is_folder && trace->runs.count == 0 ? trace_newest_snapshot(trace) : NULL;
    if (!newest)
        return true;
    command_say("reading %s, the newest snapshot", newest);
    trace_release(trace);
    bool ok = trace_open(trace, newest, error);
    free(newest);
    return ok;
}

static void mention_earlier(const struct trace *trace)
{
    SCOPED(buf) path = {0};
    buf_put_text(&path, trace->path);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    bool is_snapshot = snapshot_name_is_valid(file_base_name(buf_text(&path)));
    buf_put_text(&path, "/" SNAPSHOT_EARLIER);
    if (is_snapshot && access(buf_text(&path), F_OK) == 0)
        command_say("the time before the settings changed is in %s", buf_text(&path));
}

static int open_runs(struct trace *trace, const char *path, const char *process, const char *advice)
{
    struct error error;
    if (!trace_open(trace, path, &error) || !fall_back_on_snapshot(trace, &error))
        return command_fail(EXIT_CODE_FAILED, "%s%s", error.message, advice);
    if (trace->runs.count == 0)
        return command_fail(EXIT_CODE_FAILED, "%s holds no chunks (*" CHUNK_NAME_SUFFIX ")%s", path,
                            advice);
    mention_earlier(trace);
    /* A plain file's processes are known only once it is read. */
    if (!process || trace->files.items[0].name.sequence == 0)
        return EXIT_CODE_DONE;
    trace_keep_process(trace, process);
    if (trace->runs.count == 0)
        return command_fail(EXIT_CODE_FAILED,
                            "%s holds no run of \"%s\"; the summary without --process lists them",
                            path, process);
    return EXIT_CODE_DONE;
}

int operand_open(struct trace *trace, const char *path, const char *process)
{
    *trace = (struct trace){0};
    if (path && counters_is_file(path))
        return command_fail(EXIT_CODE_FAILED,
                            "%s is a table of counters and not a trace; `selftrace diff` compares "
                            "two of those",
                            path);
    /* PerfView's other files start as a .gcdump does. */
    if (path && strstr(path, ".gcdump") && heap_file_is_gcdump(path))
        return command_fail(EXIT_CODE_FAILED,
                            "%s is a heap snapshot and not a trace; `selftrace gcdump report` "
                            "reads it",
                            path);
    if (path && core_is_file(path))
        return command_fail(EXIT_CODE_FAILED,
                            "%s is a dump and not a trace; `selftrace report` reads it", path);
    if (path)
        return open_runs(trace, path, process, "");

    SCOPED(settings) settings = {0};
    int code = EXIT_CODE_USAGE;
    if (installation_load_settings(&settings, NULL, NULL, 0))
        code = open_runs(trace, settings.output, process,
                         "; record a trace first, or name one as TRACE");
    if (code == EXIT_CODE_DONE) {
        trace_keep_newest(trace);
        char run_id[CHUNK_NAME_SIZE];
        chunk_name_run_id(&trace->runs.items[0].files[0].name, run_id);
        if (strcmp(trace->path, settings.output) == 0)
            command_say("reading %s, the newest run in %s", run_id, trace->path);
    }
    return code;
}
