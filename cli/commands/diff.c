#include "cli/diff/diff.h"

#include "cli/base/output_file.h"
#include "cli/base/text.h"
#include "cli/commands/operand.h"
#include "cli/counters/file_reader.h"
#include "cli/diff/counter_diff.h"
#include "cli/diff/heap_diff.h"
#include "cli/dump/core.h"
#include "cli/dump/examine.h"
#include "cli/heap/heap_file.h"
#include "cli/html/diff_page.h"
#include "cli/trace/output_name.h"
#include "lib/base/file.h"

enum diff_format {
    AS_TEXT,
    AS_JSON,
    AS_HTML,
};

static const char *const formats[] = {"text", "json", "html", NULL};
static const char *const extensions[] = {"diff.txt", "diff.json", "diff.html"};

enum {
    FAIL_ON,
    FORMAT,
    OUTPUT,
    NUMBER,
    DAC,
    HEAP,
    PER_SECOND, /* from here on, only for traces */
    VIEW,
    INCLUSIVE,
    REDACT,
    VERBOSE,
    SELECTION,
};

static const struct option_spec options[] = {
    [FAIL_ON] = {.names = {"--fail-on"},
                 .kind = OPTION_LIST,
                 .value_name = "RULE",
                 .help = "Exit with 3 if B exceeds A by more than this. It may be repeated."},
    [HEAP] = {.names = {"--heap"},
              .help =
                  "Compare the heap walks in two traces. The default where both start with one."},
    [PER_SECOND] = {.names = {"--per-second"},
                    .help = "Compare rates, for traces of the same load and of different lengths."},
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_CHOICE,
                .choices = formats,
                .help = "html is a differential flame graph. The default is text."},
    [OUTPUT] = {.names = {"-o", "--output"},
                .kind = OPTION_TEXT,
                .value_name = "FILE",
                .help = "Where to write. The default is stdout, and for html B.diff.html."},
    [VIEW] = {.names = {"--view"},
              .kind = OPTION_CHOICE,
              .value_name = "VIEW",
              .choices = view_names,
              .help = "What functions are weighed by. The default is cpu, or wall for traces "
                      "that have only the runtime's samples."},
    [NUMBER] = {.names = {"-n", "--number"},
                .kind = OPTION_NUMBER,
                .value_name = "N",
                .min = 1,
                .max = INT32_MAX,
                .fallback = 10,
                .help = "How many functions or types to list each way: 10."},
    [DAC] = DAC_OPTION,
    [INCLUSIVE] = {.names = {"--inclusive"}, .help = "Weigh a function with its callees."},
    [REDACT] = {.names = {"--redact"},
                .help =
                    "Leave out all text but the names of code: paths, labels, routes, warnings."},
    [VERBOSE] = {.names = {"-v", "--verbose"},
                 .help = "Show parameters, which keeps overloads apart."},
    SELECTION_OPTIONS(SELECTION),
};

static enum diff_kind kind_of(const struct arguments *arguments)
{
    if (arguments->operands.count != SIDE_COUNT)
        return DIFF_TRACES;
    const char *a = arguments->operands.items[SIDE_A], *b = arguments->operands.items[SIDE_B];
    if (counters_is_file(a) || counters_is_file(b))
        return DIFF_COUNTERS;
    if (arguments->options[HEAP].given)
        return arguments->options[HEAP].number ? DIFF_HEAPS : DIFF_TRACES;
    if (heap_file_is_gcdump(a) || heap_file_is_gcdump(b) || core_is_file(a) || core_is_file(b) ||
        (heap_file_starts_with_walk(a) && heap_file_starts_with_walk(b)))
        return DIFF_HEAPS;
    return DIFF_TRACES;
}

static bool check_flags(enum diff_kind kind, const struct option_value *flags, struct error *error)
{
    if (kind == DIFF_TRACES)
        return true;
    const char *these = kind == DIFF_HEAPS ? "heap snapshots" : "counters";
    for (size_t i = HEAP; i < COUNT_OF(options); i++) {
        bool applies = kind == DIFF_HEAPS ? i == HEAP || i == VERBOSE : i == PER_SECOND;
        if (flags[i].given && !applies)
            return error_set(error, "%s is for traces, and these are %s", options[i].names[0],
                             these);
    }
    if (flags[FORMAT].number != AS_HTML)
        return true;
    return kind == DIFF_HEAPS ? error_set(error, "heap snapshots are compared as text or json")
                              : error_set(error, "html is for traces, and these are counters");
}

static bool read_job(struct diff_job *job, enum diff_kind kind, const struct arguments *arguments,
                     struct error *error)
{
    if (!check_flags(kind, arguments->options, error))
        return false;
    VEC_FOREACH (text, &arguments->list) {
        if (!diff_job_add_rule(job, *text, kind, error))
            return false;
    }
    if (arguments->operands.count != SIDE_COUNT)
        return error_set(error, "name two traces: selftrace diff before.nettrace after.nettrace");
    memcpy(job->paths, arguments->operands.items, sizeof job->paths);
    job->dac = arguments->options[DAC].text;
    job->rows = arguments->options[NUMBER].number;
    return true;
}

/* Each input is asked, so that the output can replace neither. */
static bool choose_output(struct buf *path, const struct trace *input,
                          const struct option_value *flags, struct error *error)
{
    size_t format = flags[FORMAT].number;
    const char *wanted = flags[OUTPUT].given || format == AS_HTML ? flags[OUTPUT].text : "-";
    buf_clear(path);
    return output_name_choose(path, input, true, wanted, extensions[format], error);
}

static bool choose_heap_output(struct buf *path, const char *operand,
                               const struct option_value *flags, struct error *error)
{
    SCOPED(trace) input = {0};
    /* One that cannot be opened is complained of when it is read. */
    return !trace_open(&input, operand, error) || choose_output(path, &input, flags, error);
}

static bool choose_counter_output(struct buf *path, const char *operand,
                                  const struct option_value *flags, struct error *error)
{
    buf_clear(path);
    buf_put_text(path, flags[OUTPUT].given ? flags[OUTPUT].text : "-");
    return !flags[OUTPUT].given || !file_is_same(operand, flags[OUTPUT].text) ||
           error_set(error, "-o would replace %s", operand);
}

static int refuse(const struct error *error)
{
    return command_fail(EXIT_CODE_USAGE, "diff: %s", error->message);
}

static int exit_code_of(bool ok, const struct error *error)
{
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", error->message);
}

static int run_on_files(struct sheet *sheet, struct buf *path, struct diff_job *job,
                        enum diff_kind kind, const struct option_value *flags)
{
    struct error error;
    bool heaps = kind == DIFF_HEAPS;
    for (size_t index = 0; index < SIDE_COUNT; index++) {
        if (!(heaps ? choose_heap_output : choose_counter_output)(path, job->paths[index], flags,
                                                                  &error))
            return refuse(&error);
    }
    if (heaps && !flags[OUTPUT].given && !flags[VERBOSE].number)
        sheet->width = text_terminal_width();
    return exit_code_of((heaps ? heap_diff : counter_diff)(sheet, job, &error), &error);
}

static bool read_selection(struct selection *selection, const struct option_value *flags,
                           struct error *error)
{
    return selection_read(selection, &flags[SELECTION], error) &&
           (selection->split == SPLIT_NONE || selection->split >= SPLIT_LABEL ||
            error_set(error,
                      "--split is refused but by route or label, since ids differ from one run to "
                      "the next; choose with --process or --thread"));
}

static int load_traces(struct diff *diff, struct buf *path, const struct option_value *flags)
{
    struct model_options loading = {.with_signatures = flags[VERBOSE].number,
                                    .physical = flags[SELECTION + SELECTION_PHYSICAL].number};
    struct error error;
    if (!read_selection(&loading.selection, flags, &error))
        return refuse(&error);
    for (size_t index = 0; index < SIDE_COUNT; index++) {
        struct trace *trace = &diff->sides[index].trace;
        int code = operand_open(trace, diff->job->paths[index], loading.selection.process);
        if (code != EXIT_CODE_DONE)
            return code;
        if (!choose_output(path, trace, flags, &error))
            return refuse(&error);
        VEC_FOREACH (run, &trace->runs)
            run->redacted = diff->redacted;
    }
    if (!diff_load(diff, loading, &error))
        return exit_code_of(false, &error);
    diff->view = flags[VIEW].given ? (enum view)flags[VIEW].number : diff_default_view(diff);
    VEC_FOREACH (rule, &diff->job->rules) {
        if (!rule_settle(rule, diff->view, &error))
            return refuse(&error);
    }
    return exit_code_of(diff_compare(diff, &error), &error);
}

static int run_on_traces(struct sheet *sheet, struct buf *path, struct diff_job *job,
                         const struct option_value *flags)
{
    SCOPED(diff) diff = {.job = job,
                         .per_second = flags[PER_SECOND].number,
                         .inclusive = flags[INCLUSIVE].number,
                         .redacted = flags[REDACT].number};
    struct error error;
    int code = load_traces(&diff, path, flags);
    if (code == EXIT_CODE_DONE && flags[FORMAT].number == AS_HTML)
        code = exit_code_of(diff_page_write(&diff, buf_text(path), &error), &error);
    else if (code == EXIT_CODE_DONE)
        diff_put(sheet, &diff);
    return code;
}

static bool write_text(const struct buf *text, const char *path, struct error *error)
{
    struct output_file file;
    return output_file_open(&file, path, error) &&
           output_file_close(&file, output_file_write(&file, text->data, text->size, error), error);
}

/* A job's log gets the failed rules even where the result goes elsewhere or to a program. */
static int finish(const struct diff_job *job, const struct buf *text, size_t format,
                  const char *path)
{
    struct error error;
    if (format != AS_HTML && !write_text(text, path, &error))
        return exit_code_of(false, &error);
    warnings_say(&job->warnings);
    bool to_file = strcmp(path, "-") != 0, failed = false;
    if (to_file)
        command_say("wrote %s", path);
    VEC_FOREACH (gate, &job->gates) {
        failed |= gate->failed;
        if (gate->failed && (to_file || format != AS_TEXT))
            command_say("FAIL  %s", gate->text);
    }
    return failed ? EXIT_CODE_GATE : EXIT_CODE_DONE;
}

static int run(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    enum diff_kind kind = kind_of(arguments);
    SCOPED(diff_job) job = {0};
    SCOPED(buf) text = {0}, path = {0};
    struct sheet sheet = sheet_open(&text, flags[FORMAT].number == AS_JSON, 0);
    struct error error;
    int code;
    if (!read_job(&job, kind, arguments, &error))
        code = refuse(&error);
    else if (kind == DIFF_TRACES)
        code = run_on_traces(&sheet, &path, &job, flags);
    else
        code = run_on_files(&sheet, &path, &job, kind, flags);
    sheet_close(&sheet);
    if (code == EXIT_CODE_DONE)
        code = finish(&job, &text, flags[FORMAT].number, buf_text(&path));
    return code;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "Compare two traces, heaps or files of counters, and fail CI on a regression.",
    .usage = "A B [options]",
    .description =
        "Shows what grew and shrank from A to B by more than sampling noise. Each is a chunk, a\n"
        "folder of chunks, or a nettrace file from any tool.\n"
        "\n"
        "A RULE is MEASURE>LIMIT. MEASURE is a view (cpu, alloc, exceptions, ...), gc-pause,\n"
        "route:GLOB, or method:NAME for the stacks through any function with NAME in its name.\n"
        "LIMIT is growth, as in 10%, 50ms, 20MB or 100.\n"
        "\n"
        "Of two heap snapshots or dumps, it names the leak and its holder. MEASURE is then heap,\n"
        "objects or type:NAME. Of two files of counters, it compares means. MEASURE is then a "
        "part\n"
        "of a counter's name, and MEASURE<LIMIT bounds a fall.\n",
    .examples =
        "selftrace diff before.nettrace after.nettrace\n"
        "selftrace diff main/ branch/ --fail-on 'cpu>10%' --fail-on 'method:Cart.Total>50ms'\n"
        "selftrace diff main/ branch/ --fail-on 'route:GET /api/orders/*>20%'\n"
        "selftrace diff monday/ tuesday/ --per-second --format html -o change.html\n"
        "selftrace diff before.gcdump after.gcdump --fail-on 'heap>20MB'\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = SIDE_COUNT},
    .run = run,
};
