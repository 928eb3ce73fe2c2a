#include <inttypes.h>

#include "cli/export/folded.h"
#include "cli/export/nettrace.h"
#include "cli/export/output_name.h"
#include "cli/trace/operand.h"
#include "lib/nettrace/selftrace_events.h"

enum format {
    FORMAT_NETTRACE,
    FORMAT_FOLDED,
};

/* These are the files' extensions too. */
static const char *const formats[] = {"nettrace", "folded", NULL};
static const char *const later_formats[] = {"speedscope", "chromium", "pprof", "html"};

enum {
    FORMAT,
    OUTPUT,
    VIEW,
    PROCESS,
    VERBOSE,
};

static const struct option_spec options[] = {
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_TEXT,
                .value_name = "nettrace|folded",
                .help = "What to write."},
    [OUTPUT] = {.names = {"-o", "--output"},
                .kind = OPTION_TEXT,
                .value_name = "FILE",
                .help = "Where to write; - is stdout. A name with no extension gets the format's. "
                        "The default is beside TRACE."},
    [VIEW] = {.names = {"--view"},
              .kind = OPTION_CHOICE,
              .choices = view_names,
              .help = "For folded: what the weights are. The default is cpu, or wall for a trace "
                      "that has only the runtime's samples."},
    [PROCESS] = OPERAND_PROCESS_OPTION,
    [VERBOSE] = {.names = {"-v", "--verbose"},
                 .help = "For folded: give functions their parameters."},
};

static bool read_format(const struct option_value *flags, size_t *format, struct error *error)
{
    const char *name = flags[FORMAT].text;
    if (!name)
        return error_set(error, "say what to write, with --format nettrace or --format folded");
    for (size_t i = 0; i < COUNT_OF(later_formats); i++) {
        if (strcasecmp(name, later_formats[i]) == 0)
            return error_set(error,
                             "this version cannot write %s; speedscope and most flame graph tools "
                             "read --format folded",
                             later_formats[i]);
    }
    if (!options_choose(name, formats, "format", format, error))
        return false;
    if (*format == FORMAT_NETTRACE && (flags[VIEW].given || flags[VERBOSE].given))
        return error_set(
            error,
            "--view and --verbose go with --format folded; a nettrace file holds everything");
    return !flags[OUTPUT].given || flags[OUTPUT].text[0] ||
           error_set(error, "the name of the output is empty");
}

static const char *destination(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdout" : path;
}

static bool write_folded(const struct trace *trace, const struct option_value *flags,
                         const char *path, struct error *error)
{
    struct model model = {0};
    bool ok = model_load(&model, trace,
                         &(struct model_options){.with_signatures = flags[VERBOSE].number}, error);
    enum view view = flags[VIEW].given ? (enum view)flags[VIEW].number : model_default_view(&model);
    ok = ok && (model_check_view(&model, view, error) || error_prefix(error, "%s", trace->path)) &&
         export_folded(&model, view, path, error);
    if (ok) {
        if (model_total(&model, view) == 0)
            warnings_add(&model.warnings, "%s has no samples, so the result is empty", trace->path);
        warnings_say(&model.warnings);
        command_say("wrote the %s view, in microseconds, to %s", view_names[view],
                    destination(path));
    }
    model_release(&model);
    return ok;
}

static bool write_run(const struct trace_run *run, const char *path, struct error *error)
{
    struct warnings warnings = {0};
    bool ok = export_nettrace(run, path, &warnings, error);
    if (ok) {
        warnings_say(&warnings);
        if (strcmp(path, "-") != 0)
            command_say("wrote %s", path);
    }
    warnings_release(&warnings);
    return ok;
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

/* A nettrace file holds one process, so the other runs get files beside it. */
static bool write_nettrace(const struct trace *trace, const char *path, struct error *error)
{
    if (trace->runs.count == 1)
        return write_run(&trace->runs.items[0], path, error);
    if (output_name_is_stream(path))
        return error_set(
            error, "%s holds %zu runs, and a nettrace stream holds one; choose it with --process",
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
        struct buf beside = {0};
        ok = output_name_for_run(&beside, path, run, error) &&
             write_run(run, buf_text(&beside), error);
        buf_release(&beside);
    }
    return ok;
}

static int run(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    size_t format = 0;
    struct error error;
    if (!read_format(flags, &format, &error))
        return command_fail(EXIT_CODE_USAGE, "convert: %s", error.message);

    const char *operand = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    struct trace trace;
    struct buf path = {0};
    int code = operand_open(&trace, operand, flags[PROCESS].text);
    if (code == EXIT_CODE_DONE && !output_name_choose(&path, &trace, operand != NULL,
                                                      flags[OUTPUT].text, formats[format], &error))
        code = command_fail(EXIT_CODE_USAGE, "convert: %s", error.message);
    if (code == EXIT_CODE_DONE &&
        !(format == FORMAT_FOLDED ? write_folded(&trace, flags, buf_text(&path), &error)
                                  : write_nettrace(&trace, buf_text(&path), &error)))
        code = command_fail(EXIT_CODE_FAILED, "%s", error.message);
    buf_release(&path);
    trace_release(&trace);
    return code;
}

const struct command command_convert = {
    .name = "convert",
    .summary = "Write a trace in a form that other tools read.",
    .usage = "[TRACE] --format nettrace|folded [options]",
    .description = OPERAND_HELP
    "\n"
    "  nettrace  One whole file for PerfView and dotnet-trace, even from cut chunks.\n"
    "  folded    A line for each stack, for speedscope and flame graph tools.\n",
    .examples = "selftrace convert traces/ --format nettrace -o run.nettrace\n"
                "selftrace convert run.nettrace --format folded -o - | flamegraph.pl > cpu.svg\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 1},
    .run = run,
};
