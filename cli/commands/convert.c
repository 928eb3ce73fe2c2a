#include "cli/commands/operand.h"
#include "cli/export/nettrace.h"
#include "cli/formats/formats.h"
#include "cli/model/lines.h"
#include "cli/trace/output_name.h"
#include "lib/events/selftrace_events.h"

enum {
    FORMAT,
    OUTPUT,
    VIEW,
    VERBOSE,
    REDACT,
    SELECTION,
};

static const struct option_spec options[] = {
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_CHOICE,
                .value_name = "FORMAT",
                .choices = format_names,
                .help = "What to write; see above."},
    [OUTPUT] = {.names = {"-o", "--output"},
                .kind = OPTION_TEXT,
                .value_name = "FILE",
                .help = "Where to write; - is stdout. A name with no extension gets the format's. "
                        "The default is beside TRACE."},
    [VIEW] = {.names = {"--view"},
              .kind = OPTION_CHOICE,
              .value_name = "VIEW",
              .choices = view_names,
              .help = "What the weights are: cpu, wall, alloc, exceptions, contention, or a perf "
                      "event. The default is as for report."},
    [VERBOSE] = {.names = {"-v", "--verbose"}, .help = "Give functions their parameters."},
    [REDACT] = {.names = {"--redact"},
                .help = "Leave out all text but the names of code: arguments, messages, URLs, "
                        "SQL, connection strings, folders."},
    SELECTION_OPTIONS(SELECTION),
};

static bool check_nettrace_flags(const struct option_value *flags, struct error *error)
{
    /* The flags from --symbols on say where lines are found. */
    for (size_t i = VIEW; i < SELECTION + SELECTION_SYMBOLS; i++) {
        const char *const *names = options[i].names;
        if (flags[i].given && i != REDACT && i != SELECTION + SELECTION_PROCESS &&
            !(i == SELECTION + SELECTION_SPLIT && strcasecmp(flags[i].text, "process") == 0))
            return error_set(error,
                             "%s goes with the other formats; a nettrace file holds everything",
                             i == SELECTION + SELECTION_SPLIT ? "this --split"
                             : names[1]                       ? names[1]
                                                              : names[0]);
    }
    return true;
}

static bool read_request(struct export_request *request, const struct option_value *flags,
                         struct error *error)
{
    *request = (struct export_request){
        .exporter = formats[flags[FORMAT].number],
        .view_given = flags[VIEW].given,
        .view = (enum view)flags[VIEW].number,
        .loading.with_signatures = flags[VERBOSE].number,
        .loading.physical = flags[SELECTION + SELECTION_PHYSICAL].number,
    };
    if (!flags[FORMAT].given) {
        SCOPED(buf) names = {0};
        formats_put_names(&names);
        error_set(error, "say what to write, with --format %s", buf_text(&names));
        return false;
    }
    return (request->exporter->write || check_nettrace_flags(flags, error)) &&
           selection_read(&request->loading.selection, &flags[SELECTION], error);
}

/* Releases the warnings, and returns `ok`. */
static bool finish(bool ok, struct warnings *warnings, const char *path)
{
    if (ok)
        warnings_say(warnings);
    if (ok && strcmp(path, "-") != 0)
        command_say("wrote %s", path);
    warnings_release(warnings);
    return ok;
}

static bool write_run(const struct trace_run *run, const char *path, struct error *error)
{
    struct warnings warnings = {0};
    return finish(export_nettrace(run, path, &warnings, error), &warnings, path);
}

/* The newest .NET program that is not the SDK, else the newest run that can be read. */
static const struct trace_run *main_run(const struct trace *trace)
{
    const struct trace_run *best = &trace->runs.items[0];
    int best_rank = 0;
    for (size_t i = 0; i < trace->runs.count; i++) {
        struct run_info info;
        struct error ignored;
        int rank = run_info_read(&info, &trace->runs.items[i], &ignored);
        rank +=
            (info.flags & (SELFTRACE_CHUNK_DOTNET | SELFTRACE_CHUNK_SDK)) == SELFTRACE_CHUNK_DOTNET;
        if (rank >= best_rank) {
            best = &trace->runs.items[i];
            best_rank = rank;
        }
    }
    return best;
}

/* The other runs get files beside the main one's. */
static bool write_each_run(const struct trace *trace, const char *path, struct error *error)
{
    if (output_name_is_stream(path))
        return error_set(
            error,
            "%s holds %zu runs, and --split gives each a file; name one, or choose with --process",
            trace->path, trace->runs.count);
    const struct trace_run *chosen = main_run(trace);
    bool ok = write_run(chosen, path, error);
    for (size_t i = 0; ok && i < trace->runs.count; i++) {
        const struct trace_run *run = &trace->runs.items[i];
        struct run_info info;
        if (run == chosen)
            continue;
        if (!run_info_read(&info, run, error)) {
            command_say("warning: %s; it was left out", error->message);
            continue;
        }
        SCOPED(buf) beside = {0};
        output_name_for_run(&beside, path, run);
        ok = write_run(run, buf_text(&beside), error);
    }
    return ok;
}

static bool write_nettrace(struct trace *trace, const struct selection *selection, const char *path,
                           struct error *error)
{
    trace_add_lines(trace, selection);
    if (selection->split == SPLIT_PROCESS && trace->runs.count > 1)
        return write_each_run(trace, path, error);
    struct warnings warnings = {0};
    return finish(export_nettrace_trace(trace, selection, path, &warnings, error), &warnings, path);
}

static int run(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    struct export_request request;
    struct error error;
    if (!read_request(&request, flags, &error))
        return command_fail(EXIT_CODE_USAGE, "convert: %s", error.message);

    const char *operand = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    SCOPED(trace) trace = {0};
    SCOPED(buf) path = {0};
    int code = operand_open(&trace, operand, request.loading.selection.process);
    VEC_FOREACH (each, &trace.runs)
        each->redacted = flags[REDACT].number;
    if (code == EXIT_CODE_DONE &&
        !output_name_choose(&path, &trace, operand != NULL, flags[OUTPUT].text,
                            request.exporter->extension, &error))
        code = command_fail(EXIT_CODE_USAGE, "convert: %s", error.message);
    if (code == EXIT_CODE_DONE &&
        !(request.exporter->write
              ? export_trace(&trace, &request, buf_text(&path), &error)
              : write_nettrace(&trace, &request.loading.selection, buf_text(&path), &error)))
        code = command_fail(EXIT_CODE_FAILED, "%s", error.message);
    return code;
}

const struct command command_convert = {
    .name = "convert",
    .summary = "Write a trace as an HTML report, or in a form that other tools read.",
    .usage = "[TRACE] --format FORMAT [options]",
    .description = OPERAND_HELP,
    .describe_more = formats_describe,
    .examples = "selftrace convert run.nettrace --format html\n"
                "selftrace convert run.nettrace --format speedscope --view alloc\n"
                "selftrace convert traces/ --format nettrace --redact -o shared.nettrace\n"
                "selftrace convert run.nettrace --format folded -o - | flamegraph.pl > cpu.svg\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 1},
    .run = run,
};
