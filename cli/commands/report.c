#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/report/event_list.h"
#include "cli/trace/operand.h"

enum report {
    REPORT_SUMMARY,
    REPORT_TOP,
    REPORT_EVENTS,
};

static const char *const report_names[] = {"summary", "topN", "events", NULL};
static report_fn *const reports[] = {report_summary, report_top, report_events};
static const char *const later_reports[] = {"gc",         "alloc",  "exceptions", "contention",
                                            "threadpool", "jit",    "startup",    "net",
                                            "wall",       "stalls", NULL};
static const char *const formats[] = {"text", "json", NULL};

enum {
    FORMAT,
    PROCESS,
    VIEW,
    NUMBER,
    INCLUSIVE,
    VERBOSE,
    LIST,
    EVENT,
};

enum {
    TOP_FUNCTIONS = 5, /* as in dotnet-trace */
    SUMMARY_FUNCTIONS = 10,
};

static const struct option_spec options[] = {
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_CHOICE,
                .choices = formats,
                .help = "The default is text."},
    [PROCESS] = OPERAND_PROCESS_OPTION,
    [VIEW] = {.names = {"--view"},
              .kind = OPTION_CHOICE,
              .choices = view_names,
              .help = "What functions are weighed by. The default is cpu, or wall for a trace "
                      "that has only the runtime's samples."},
    [NUMBER] = {.names = {"-n", "--number"},
                .kind = OPTION_NUMBER,
                .value_name = "N",
                .min = 1,
                .max = INT32_MAX,
                .help = "How many functions to show: 5 in topN, 10 in summary."},
    [INCLUSIVE] = {.names = {"--inclusive"},
                   .help = "Order functions by their time with that of their callees."},
    [VERBOSE] = {.names = {"-v", "--verbose"},
                 .help = "Show parameters, which keeps overloads apart, and cut no name."},
    [LIST] = {.names = {"--list"}, .help = "For events: print each with its fields and stack."},
    [EVENT] = {.names = {"--event"},
               .kind = OPTION_TEXT,
               .value_name = "TEXT",
               .help = "For events: only those with TEXT in PROVIDER/NAME, in any letter case."},
};

static bool is_among(const char *word, const char *const *names)
{
    while (*names && strcasecmp(word, *names) != 0)
        names++;
    return *names != NULL;
}

/* A word that names a report is one; `./events` is a file. */
static bool read_operands(const struct arguments *arguments, const char **path, size_t *report,
                          struct error *error)
{
    const char *first = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    const char *name = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    *path = first;
    *report = REPORT_SUMMARY;
    if (first && !(name && is_among(name, report_names)) &&
        (is_among(first, report_names) ||
         (is_among(first, later_reports) && access(first, F_OK)))) {
        *path = name;
        name = first;
    }
    if (name && is_among(name, later_reports))
        return error_set(error, "this version has no %s report; it has summary, topN and events",
                         name);
    return !name || options_choose(name, report_names, "view", report, error);
}

static bool check_flags(const struct arguments *arguments, size_t report, struct error *error)
{
    static const size_t for_events[] = {LIST, EVENT};
    static const size_t for_functions[] = {VIEW, NUMBER, INCLUSIVE};
    bool events = report == REPORT_EVENTS;
    const size_t *foreign = events ? for_functions : for_events;
    for (size_t i = 0; i < (events ? COUNT_OF(for_functions) : COUNT_OF(for_events)); i++) {
        const char *const *names = options[foreign[i]].names;
        if (arguments->options[foreign[i]].given)
            return error_set(error, "%s goes with %s, not with %s", names[1] ? names[1] : names[0],
                             events ? "topN and summary" : "events", report_names[report]);
    }
    return true;
}

/* 0 for a pipe or a file, which get every name whole. */
static size_t terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool write_report(struct model *model, const struct trace *trace, size_t report,
                         const struct option_value *flags, struct error *error)
{
    bool verbose = flags[VERBOSE].number;
    size_t usual_count = report == REPORT_TOP ? TOP_FUNCTIONS : SUMMARY_FUNCTIONS;
    struct report_options wanted = {
        .json = flags[FORMAT].number != 0,
        .function_count = flags[NUMBER].given ? flags[NUMBER].number : usual_count,
        .inclusive = flags[INCLUSIVE].number,
        .width = verbose ? 0 : terminal_width(),
        .event_name = flags[EVENT].text,
    };
    if (flags[LIST].number)
        return event_list_write(model, trace, verbose, &wanted, stdout, error);

    if (!model_load(model, trace, &(struct model_options){.with_signatures = verbose}, error))
        return false;
    wanted.view = flags[VIEW].given ? (enum view)flags[VIEW].number : model_default_view(model);
    if (report != REPORT_EVENTS && !model_check_view(model, wanted.view, error))
        return error_prefix(error, "%s", trace->path);
    struct buf text = {0};
    reports[report](model, &wanted, &text);
    bool ok = !text.failed || error_set(error, "there is not enough memory for the report");
    if (ok)
        fwrite(text.data, 1, text.size, stdout);
    buf_release(&text);
    return ok;
}

static int run(const struct arguments *arguments)
{
    const char *path;
    size_t report;
    struct error error;
    if (!read_operands(arguments, &path, &report, &error) ||
        !check_flags(arguments, report, &error))
        return command_fail(EXIT_CODE_USAGE, "report: %s", error.message);

    struct trace trace;
    struct model model = {0};
    int code = operand_open(&trace, path, arguments->options[PROCESS].text);
    if (code == EXIT_CODE_DONE && !write_report(&model, &trace, report, arguments->options, &error))
        code = command_fail(EXIT_CODE_FAILED, "%s", error.message);
    /* Warnings come last, where they are seen. */
    fflush(stdout);
    if (code == EXIT_CODE_DONE)
        warnings_say(&model.warnings);
    model_release(&model);
    trace_release(&trace);
    return code;
}

const struct command command_report = {
    .name = "report",
    .summary = "Say what a trace holds: the hottest functions, the events, what was lost.",
    .usage = "[TRACE] [summary|topN|events] [options]",
    .description = OPERAND_HELP
    "\n"
    "  summary  The process, its CPU time and hottest functions, and how it ended.\n"
    "  topN     The functions that took the most time.\n"
    "  events   Counts of events by name, or with --list each event.\n",
    .examples = "selftrace report\n"
                "selftrace report run.nettrace topN --number 20 --inclusive --verbose\n"
                "selftrace report traces/ events --list --event Exception/Start\n"
                "selftrace report traces/ --process 4242 --format json\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 2},
    .run = run,
};
