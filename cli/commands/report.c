#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/report/event_list.h"
#include "cli/trace/operand.h"

static bool write_summary(struct report_request *request, struct model *model, struct buf *out,
                          struct error *error)
{
    if (!report_load(request, model, NULL, error))
        return false;
    report_summary(model, &request->options, out);
    return true;
}

static bool write_top(struct report_request *request, struct model *model, struct buf *out,
                      struct error *error)
{
    if (!report_load(request, model, NULL, error))
        return false;
    report_top(model, &request->options, out);
    return true;
}

static bool write_events(struct report_request *request, struct model *model, struct buf *out,
                         struct error *error)
{
    if (request->options.list)
        return event_list_write(model, request->trace, &request->loading, &request->options, stdout,
                                error);
    if (!model_load(model, request->trace, &request->loading, error))
        return false;
    report_events(model, &request->options, out);
    return true;
}

enum {
    FOR_FUNCTIONS = TAKES_VIEW | TAKES_NUMBER | TAKES_INCLUSIVE,
    MOST_REPORTS = 32,
};

static const struct report built_in[] = {
    {"summary", "The process, its CPU time and hottest functions, and how it ended.", FOR_FUNCTIONS,
     10, write_summary},
    /* Five, as in dotnet-trace. */
    {"topN", "The functions that took the most time.", FOR_FUNCTIONS, 5, write_top},
    {"events", "Counts of events by name, or with --list each event.", TAKES_LIST | TAKES_EVENT, 0,
     write_events},
};

struct reports {
    const struct report *all[MOST_REPORTS];
    const char *names[MOST_REPORTS + 1];
};

static void add_report(struct reports *reports, const struct report *report)
{
    size_t i = 0;
    while (reports->names[i] && strcmp(reports->names[i], report->name) != 0)
        i++;
    if (i < MOST_REPORTS) {
        reports->all[i] = report;
        reports->names[i] = report->name;
    }
}

static void list_reports(struct reports *reports)
{
    *reports = (struct reports){0};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        add_report(reports, &built_in[i]);
    for (const struct report *const *report = view_reports; *report; report++)
        add_report(reports, *report);
}

static const char *const later_reports[] = {"gc",         "alloc",  "exceptions", "contention",
                                            "threadpool", "jit",    "startup",    "net",
                                            "wall",       "stalls", NULL};
static const char *const formats[] = {"text", "json", NULL};

enum {
    FORMAT,
    VIEW,
    NUMBER,
    INCLUSIVE,
    VERBOSE,
    LIST,
    EVENT,
    SELECTION,
};

static const struct option_spec options[] = {
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_CHOICE,
                .choices = formats,
                .help = "The default is text."},
    [VIEW] = {.names = {"--view"},
              .kind = OPTION_CHOICE,
              .value_name = "VIEW",
              .choices = view_names,
              .help = "What functions are weighed by: cpu, wall, alloc, exceptions, contention, "
                      "page-faults, another of perf's counters, or tracepoints. The default is "
                      "cpu, or wall for a trace that has only the runtime's samples."},
    [NUMBER] = {.names = {"-n", "--number"},
                .kind = OPTION_NUMBER,
                .value_name = "N",
                .min = 1,
                .max = INT32_MAX,
                .help = "How many rows to show: 5 in topN, 10 in summary."},
    [INCLUSIVE] = {.names = {"--inclusive"},
                   .help = "Order functions by their time with that of their callees."},
    [VERBOSE] = {.names = {"-v", "--verbose"},
                 .help = "Show parameters, which keeps overloads apart, and cut no name."},
    [LIST] = {.names = {"--list"}, .help = "For events: print each with its fields and stack."},
    [EVENT] = {.names = {"--event"},
               .kind = OPTION_TEXT,
               .value_name = "TEXT",
               .help = "For events: only those with TEXT in PROVIDER/NAME, in any letter case."},
    SELECTION_OPTIONS(SELECTION),
};

static bool is_among(const char *word, const char *const *names)
{
    while (*names && strcasecmp(word, *names) != 0)
        names++;
    return *names != NULL;
}

/* A word that names a report is one; `./events` is a file. */
static bool read_operands(const struct arguments *arguments, const struct reports *reports,
                          const char **path, size_t *report, struct error *error)
{
    const char *first = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    const char *name = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    *path = first;
    *report = 0;
    if (first && !(name && is_among(name, reports->names)) &&
        (is_among(first, reports->names) ||
         (is_among(first, later_reports) && access(first, F_OK)))) {
        *path = name;
        name = first;
    }
    if (name && !is_among(name, reports->names) && is_among(name, later_reports))
        return error_set(error, "this version has no %s report", name);
    return !name || options_choose(name, reports->names, "view", report, error);
}

static bool check_flags(const struct arguments *arguments, const struct reports *reports,
                        const struct report *report, struct error *error)
{
    static const unsigned needs[SELECTION] = {
        [VIEW] = TAKES_VIEW, [NUMBER] = TAKES_NUMBER, [INCLUSIVE] = TAKES_INCLUSIVE,
        [LIST] = TAKES_LIST, [EVENT] = TAKES_EVENT,
    };
    for (size_t flag = 0; flag < SELECTION; flag++) {
        if (!arguments->options[flag].given || (needs[flag] & ~report->flags) == 0)
            continue;
        struct buf takers = {0};
        for (size_t i = 0; reports->names[i]; i++) {
            if (reports->all[i]->flags & needs[flag])
                buf_printf(&takers, "%s, ", reports->names[i]);
        }
        const char *const *names = options[flag].names;
        error_set(error, "%s goes with %snot with %s", names[1] ? names[1] : names[0],
                  buf_text(&takers), report->name);
        buf_release(&takers);
        return false;
    }
    return true;
}

/* 0 for a pipe or a file, which get every name whole. */
static size_t terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool write_report(struct model *model, const struct trace *trace,
                         const struct report *report, const struct selection *selection,
                         const struct option_value *flags, struct error *error)
{
    bool verbose = flags[VERBOSE].number;
    struct report_request request = {
        .trace = trace,
        .loading = {.with_signatures = verbose, .selection = *selection},
        .view_given = flags[VIEW].given,
    };
    request.options = (struct report_options){
        .json = flags[FORMAT].number != 0,
        .view = (enum view)flags[VIEW].number,
        .function_count = flags[NUMBER].given ? flags[NUMBER].number : report->usual_number,
        .inclusive = flags[INCLUSIVE].number,
        .width = verbose ? 0 : terminal_width(),
        .event_name = flags[EVENT].text,
        .list = flags[LIST].number,
    };
    struct buf text = {0};
    bool ok = report->write(&request, model, &text, error) &&
              (!text.failed || error_set(error, "there is not enough memory for the report"));
    if (ok && text.size > 0)
        fwrite(text.data, 1, text.size, stdout);
    buf_release(&text);
    return ok;
}

static int run(const struct arguments *arguments)
{
    struct reports reports;
    const char *path;
    size_t chosen;
    struct selection selection;
    struct error error;
    list_reports(&reports);
    if (!read_operands(arguments, &reports, &path, &chosen, &error) ||
        !check_flags(arguments, &reports, reports.all[chosen], &error) ||
        !selection_read(&selection, &arguments->options[SELECTION], &error))
        return command_fail(EXIT_CODE_USAGE, "report: %s", error.message);

    struct trace trace;
    struct model model = {0};
    int code = operand_open(&trace, path, selection.process);
    if (code == EXIT_CODE_DONE &&
        !write_report(&model, &trace, reports.all[chosen], &selection, arguments->options, &error))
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
