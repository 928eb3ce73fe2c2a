#include <errno.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/output_path.h"
#include "cli/base/text.h"
#include "cli/dump/copy.h"
#include "cli/dump/examine.h"
#include "cli/dump/graph.h"
#include "cli/heap/capture.h"
#include "cli/heap/gcdump.h"
#include "cli/heap/heap_file.h"
#include "cli/heap/report.h"
#include "cli/trace/output_name.h"

#define EXTENSION ".gcdump"
#define ROWS_ON_A_TERMINAL 20

/* `collect` and `report` share these. */
enum {
    TIMEOUT = TARGET_OPTION_COUNT,
    BUFFER_SIZE,
    PAUSE,
    NO_PAUSE,
    VERBOSE,
    LIVE_OPTION_COUNT,
};

/* clang-format off */
#define LIVE_OPTIONS(...)                                                                          \
    TARGET_OPTIONS,                                                                                \
    [TIMEOUT] = {{__VA_ARGS__}, OPTION_NUMBER, "SECONDS", "Give up after this long: 30.",          \
                 .min = 1, .max = 86400, .fallback = 30},                                          \
    [PAUSE] = {{"--pause"}, .help = "Pause the process for a walk, and make no copy of it."},      \
    [NO_PAUSE] = {{"--no-pause"}, .help = "Fail where no copy can be read, rather than pause."},   \
    [BUFFER_SIZE] = {{"--buffersize"}, OPTION_NUMBER, "MB",                                        \
                     "The most that the runtime may buffer in a pause, in place of the estimate.", \
                     .min = 1, .max = 1 << 20}
/* clang-format on */

struct job {
    const struct arguments *arguments;
    struct runtime runtime;
    struct heap_graph graph;
    struct warnings warnings;
    struct error error;
};

static struct job job_for(const struct arguments *arguments)
{
    return (struct job){.arguments = arguments, .runtime = {.listener = -1, .waiting = -1}};
}

static int job_end(struct job *job, bool ok)
{
    runtime_release(&job->runtime);
    heap_graph_release(&job->graph);
    warnings_say(&job->warnings);
    warnings_release(&job->warnings);
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", job->error.message);
}

static bool read_copy(struct job *job, uint32_t timeout_s)
{
    struct dump_copy copy;
    bool ok = dump_copy_open(&copy, &job->runtime, timeout_s, &job->error);
    if (ok)
        command_say("reading a copy of %s, which stopped for %u ms", job->runtime.target.program,
                    copy.pause_ms);
    ok = ok && dump_graph_take(&job->graph, &copy.target, copy.dac, &job->warnings, &job->error);
    job->graph.process_id = (uint32_t)job->runtime.target.inner_pid;
    job->graph.unix_ms = copy.unix_ms;
    return dump_copy_close(&copy, ok, &job->error);
}

static bool capture(struct job *job)
{
    const struct option_value *flags = job->arguments->options;
    if (job->runtime.listener >= 0 && !runtime_resume(&job->runtime, &job->error))
        return false;
    if (!flags[PAUSE].number) {
        if (read_copy(job, (uint32_t)flags[TIMEOUT].number))
            return true;
        if (job->error.code == ECANCELED || flags[NO_PAUSE].number)
            return error_prefix(&job->error, "no snapshot from a copy");
        command_say("no snapshot from a copy: %s", job->error.message);
        heap_graph_release(&job->graph);
        job->graph = (struct heap_graph){0};
        job->error.code = 0;
    }
    struct heap_capture_options options = {.timeout_s = (uint32_t)flags[TIMEOUT].number,
                                           .buffer_mb = (uint32_t)flags[BUFFER_SIZE].number,
                                           .verbose = flags[VERBOSE].number};
    return heap_capture(&job->graph, &job->runtime, &options, &job->warnings, &job->error);
}

static void add_extension(struct buf *path)
{
    const char *dot = strrchr(buf_text(path), '.');
    if (!output_name_is_stream(buf_text(path)) && (!dot || strcmp(dot, EXTENSION) != 0))
        buf_put_text(path, EXTENSION);
}

static bool save(struct job *job, const char *path, const char *program)
{
    struct output_file file;
    if (!output_file_open(&file, path, &job->error) ||
        !output_file_close(&file, gcdump_write(&job->graph, program, &file, &job->error),
                           &job->error))
        return false;
    if (strcmp(path, "-") != 0)
        command_say("wrote %s", path);
    return true;
}

/* Nobody should be paused for a result that has nowhere to go. */
static bool check_writable(const char *path, struct error *error)
{
    struct output_file file;
    if (output_name_is_stream(path) || access(path, W_OK) == 0)
        return true;
    if (!output_file_open(&file, path, error))
        return false;
    output_file_close(&file, false, error);
    return true;
}

enum {
    COLLECT_OUTPUT = LIVE_OPTION_COUNT,
    COLLECT_ROUTER,
};

static const struct option_spec collect_options[] = {
    LIVE_OPTIONS("-t", "--timeout"),
    [VERBOSE] = {{"-v", "--verbose"}, .help = "Say how large the buffer and the walk were."},
    [COLLECT_OUTPUT] = {{"-o", "--output"},
                        OPTION_TEXT,
                        "FILE",
                        "Where to write. The default is yyyyMMdd_HHmmss_PID.gcdump."},
    [COLLECT_ROUTER] = {{"--dsrouter"},
                        OPTION_REFUSED,
                        .help =
                            "is for iOS and Android, and selftrace reaches Linux processes only"},
};

static int run_collect(const struct arguments *arguments)
{
    if (target_flag_count(arguments) != 1)
        return command_fail(
            EXIT_CODE_USAGE,
            "gcdump collect: choose a process with one of -p, -n and --diagnostic-port");
    struct job job = job_for(arguments);
    SCOPED(buf) path = {0};
    bool ok = runtime_from_flags(&job.runtime, arguments, &job.error);
    char suffix[32];
    snprintf(suffix, sizeof suffix, "_%d", job.runtime.target.pid);
    output_path_choose(&path, arguments->options[COLLECT_OUTPUT].text, "", suffix);
    add_extension(&path);
    ok = ok && check_writable(buf_text(&path), &job.error) && capture(&job) &&
         save(&job, buf_text(&path), job.runtime.target.program);
    return job_end(&job, ok);
}

static const struct command collect = {
    .name = "gcdump collect",
    .summary = "Save a snapshot of a running process's managed heap.",
    .usage = "(-p PID | -n NAME | --diagnostic-port PATH) [options]",
    .description =
        "The heap is read from a forked copy, for which the process stops for milliseconds. Where\n"
        "there can be none, the process is paused for a full collection and a walk of its heap.\n"
        "What would not fit under its memory limit is refused beforehand. The counts are exact,\n"
        "or nothing is saved.\n",
    .examples = "selftrace gcdump collect -p 1234 -o before.gcdump\n"
                "selftrace gcdump collect -n Api --timeout 120\n",
    .syntax = {.options = collect_options, .option_count = COUNT_OF(collect_options)},
    .run = run_collect,
};

enum {
    REPORT_TYPE = LIVE_OPTION_COUNT,
    REPORT_SORT,
    REPORT_NUMBER,
    REPORT_PATHS,
    REPORT_FORMAT,
    REPORT_KIND,
    REPORT_DAC,
};

static const char *const orders[] = {"retained", "bytes", "count", NULL};
static const char *const report_kinds[] = {"heapstat", NULL};

static const struct option_spec report_options[] = {
    LIVE_OPTIONS("--timeout"),
    [VERBOSE] = {{"-v", "--verbose"}, .help = "Cut no name to fit the terminal."},
    [REPORT_TYPE] = {{"--type"},
                     OPTION_TEXT,
                     "NAME",
                     "Only the type of this name, or else those with NAME in their names."},
    [REPORT_SORT] = {{"--sort"},
                     OPTION_CHOICE,
                     .choices = orders,
                     .help = "The default is retained."},
    [REPORT_NUMBER] = {{"--number"},
                       OPTION_NUMBER,
                       "N",
                       "How many types to list: all, or 20 on a terminal.",
                       .min = 1,
                       .max = INT32_MAX},
    [REPORT_PATHS] = {{"--paths"},
                      OPTION_NUMBER,
                      "N",
                      "How many paths from a root to show: 3.",
                      .max = 1000,
                      .fallback = 3},
    [REPORT_FORMAT] = {{"--format"},
                       OPTION_CHOICE,
                       .choices = sheet_formats,
                       .help = "The default is text."},
    [REPORT_KIND] = {{"-t", "--report-type"},
                     OPTION_CHOICE,
                     .choices = report_kinds,
                     .help = "As in dotnet-gcdump, there is one."},
    [REPORT_DAC] = DAC_OPTION,
};

static bool print_report(struct job *job)
{
    const struct option_value *flags = job->arguments->options;
    bool json = flags[REPORT_FORMAT].number;
    size_t width = text_terminal_width();
    size_t rows = width > 0 && !json ? ROWS_ON_A_TERMINAL : SIZE_MAX;
    struct heap_report_options options = {
        .paths = flags[REPORT_PATHS].number,
        .order = (enum heap_order)flags[REPORT_SORT].number,
        .type = flags[REPORT_TYPE].text,
    };
    struct heap_census census = {0};
    VEC_RELEASE(&job->graph.addresses);
    if (!heap_census_take(&census, &job->graph, true, &job->error))
        return false;
    SCOPED(buf) text = {0};
    struct sheet sheet = sheet_open(&text, json, flags[VERBOSE].number ? 0 : width);
    sheet.rows = flags[REPORT_NUMBER].given ? flags[REPORT_NUMBER].number : rows;
    bool found = heap_report(&sheet, &census, &options);
    sheet_value(&sheet, "warnings", AS_LINES(job->warnings.lines.items, job->warnings.lines.count));
    sheet_close(&sheet);
    if (!found)
        warnings_add(&job->warnings, "no object's type has '%.200s' in its name", options.type);
    fputs(buf_text(&text), stdout);
    heap_census_release(&census);
    return true;
}

static int run_report(const struct arguments *arguments)
{
    if (target_flag_count(arguments) + arguments->operands.count != 1)
        return command_fail(EXIT_CODE_USAGE, "gcdump report: name one snapshot, or choose a "
                                             "process with one of -p, -n and --diagnostic-port");
    struct job job = job_for(arguments);
    bool ok = arguments->operands.count > 0
                  ? dump_graph_load(&job.graph, arguments->operands.items[0],
                                    arguments->options[REPORT_DAC].text, &job.warnings, &job.error)
                  : runtime_from_flags(&job.runtime, arguments, &job.error) && capture(&job);
    return job_end(&job, ok && print_report(&job));
}

static const struct command report = {
    .name = "gcdump report",
    .summary = "List a heap's types by what they retain, and what keeps them alive.",
    .usage = "(SNAPSHOT | -p PID | -n NAME | --diagnostic-port PATH) [options]",
    .description = HEAP_FILE_HELP,
    .examples = "selftrace gcdump report heap.gcdump\n"
                "selftrace gcdump report heap.gcdump --type System.String\n"
                "selftrace gcdump report -p 1234 --sort count --format json\n",
    .syntax = {.options = report_options,
               .option_count = COUNT_OF(report_options),
               .max_operands = 1},
    .run = run_report,
};

enum {
    CONVERT_OUTPUT,
    CONVERT_VERBOSE,
};

static const struct option_spec convert_options[] = {
    [CONVERT_OUTPUT] = {{"-o", "--output"},
                        OPTION_TEXT,
                        "FILE",
                        "Where to write. The default is beside the trace."},
    [CONVERT_VERBOSE] = {{"-v", "--verbose"}, .help = "Say how large the graph is."},
};

static int run_convert(const struct arguments *arguments)
{
    if (arguments->operands.count != 1)
        return command_fail(EXIT_CODE_USAGE, "gcdump convert: name a trace with a heap walk in it");
    const char *input = arguments->operands.items[0];
    if (heap_file_is_gcdump(input))
        return command_fail(EXIT_CODE_USAGE, "gcdump convert: %s is a .gcdump already", input);
    struct job job = job_for(arguments);
    SCOPED(trace) trace = {0};
    SCOPED(buf) path = {0};
    bool ok = trace_open(&trace, input, &job.error) &&
              output_name_choose(&path, &trace, true, arguments->options[CONVERT_OUTPUT].text,
                                 &EXTENSION[1], &job.error) &&
              heap_file_load(&job.graph, input, &job.warnings, &job.error);
    add_extension(&path);
    if (ok && arguments->options[CONVERT_VERBOSE].number)
        command_say("the graph has %zu nodes and %zu references", job.graph.nodes.count,
                    job.graph.edges.count);
    ok = ok && save(&job, buf_text(&path), NULL);
    return job_end(&job, ok);
}

static const struct command convert = {
    .name = "gcdump convert",
    .summary = "Make a .gcdump from a trace with a heap walk in it.",
    .usage = "TRACE [options]",
    .description = "TRACE is a chunk, a folder of chunks, or a nettrace file from any tool.\n",
    .examples = "selftrace gcdump convert walk.nettrace -o heap.gcdump\n",
    .syntax = {.options = convert_options,
               .option_count = COUNT_OF(convert_options),
               .max_operands = 1},
    .run = run_convert,
};

const struct command command_gcdump = {
    .name = "gcdump",
    .summary = "Take and read snapshots of the managed heap, as dotnet-gcdump does.",
    .usage = "COMMAND [options]",
    .examples = "selftrace gcdump collect -p 1234 -o after.gcdump\n"
                "selftrace gcdump report after.gcdump\n"
                "selftrace diff before.gcdump after.gcdump\n",
    .subcommands = (const struct command *const[]){&collect, &report, &convert, &command_ps, NULL},
};
