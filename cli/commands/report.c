#include "cli/report/report.h"
#include "cli/base/text.h"
#include "cli/commands/operand.h"
#include "cli/dump/core.h"
#include "cli/dump/examine.h"
#include "cli/dump/verdict.h"

#define USUAL_ROWS 10

static const char *const groupings[] = {"function", "module", "kind", NULL};

enum {
    FORMAT,
    VIEW,
    NUMBER,
    INCLUSIVE,
    VERBOSE,
    LIST,
    EVENT,
    BY,
    MINE,
    CALLERS,
    CALLEES,
    METHOD,
    DAC,
    SELECTION,
};

static const struct option_spec options[] = {
    [FORMAT] = {.names = {"--format"},
                .kind = OPTION_CHOICE,
                .choices = sheet_formats,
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
    [LIST] = {.names = {"--list"}, .help = "List single events, collections, requests and so on."},
    [EVENT] = {.names = {"--event"},
               .kind = OPTION_TEXT,
               .value_name = "TEXT",
               .help = "For events, only those with TEXT in PROVIDER/NAME, in any letter case. "
                       "For startup, the event that ends it."},
    [BY] = {.names = {"--by"},
            .kind = OPTION_CHOICE,
            .choices = groupings,
            .help = "For topN: what to rank. The kinds of code are user, package, framework, jit, "
                    "gc, native, kernel and marker."},
    [MINE] = {.names = {"--mine"},
              .help = "For topN: charge each sample to the innermost method of your own code."},
    [CALLERS] = {.names = {"--callers"},
                 .kind = OPTION_TEXT,
                 .value_name = "FUNCTION",
                 .help = "For topN: rank the callers of the function with this in its name."},
    [CALLEES] = {.names = {"--callees"},
                 .kind = OPTION_TEXT,
                 .value_name = "FUNCTION",
                 .help = "For topN: rank what it calls."},
    [METHOD] = {.names = {"--method"},
                .kind = OPTION_TEXT,
                .value_name = "NAME",
                .help = "For lines: the function with this in its name."},
    [DAC] = DAC_OPTION,
    SELECTION_OPTIONS(SELECTION),
};

static const struct report *find_report(const char *word, struct error *error)
{
    SCOPED_VEC(const char *) names = {0};
    for (const struct report *const *report = reports; *report; report++)
        VEC_PUSH(&names, (*report)->name);
    VEC_PUSH(&names, NULL);
    size_t index;
    return options_choose(word, names.items, "report", &index, error) ? reports[index] : NULL;
}

/* A word that names a report is one; `./events` is a file. */
static const struct report *read_operands(const struct arguments *arguments, const char **path,
                                          struct error *error)
{
    const char *first = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    const char *name = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    *path = first;
    if (first && !(name && find_report(name, error)) && find_report(first, error)) {
        *path = name;
        name = first;
    }
    return find_report(name ? name : "summary", error);
}

static bool check_flags(const struct arguments *arguments, const struct report *report,
                        struct error *error)
{
    static const unsigned needs[SELECTION] = {
        [VIEW] = TAKES_VIEW,     [NUMBER] = TAKES_NUMBER,  [INCLUSIVE] = TAKES_INCLUSIVE,
        [LIST] = TAKES_LIST,     [EVENT] = TAKES_EVENT,    [BY] = TAKES_GROUPS,
        [MINE] = TAKES_GROUPS,   [CALLERS] = TAKES_GROUPS, [CALLEES] = TAKES_GROUPS,
        [METHOD] = TAKES_METHOD,
    };
    for (size_t flag = 0; flag < SELECTION; flag++) {
        if (!arguments->options[flag].given || (needs[flag] & ~report->flags) == 0)
            continue;
        SCOPED(buf) takers = {0};
        for (size_t i = 0; reports[i]; i++) {
            if (reports[i]->flags & needs[flag])
                buf_printf(&takers, "%s, ", reports[i]->name);
        }
        const char *const *names = options[flag].names;
        error_set(error, "%s goes with %snot with %s", names[1] ? names[1] : names[0],
                  buf_text(&takers), report->name);
        return false;
    }
    const struct option_value *flags = arguments->options;
    if (report->flags & TAKES_METHOD && !flags[METHOD].given)
        return error_set(error, "%s needs --method NAME; topN lists the names", report->name);
    if (flags[MINE].number && (flags[CALLERS].given || flags[CALLEES].given))
        return error_set(error, "--mine does not go with --callers or --callees");
    return flags[BY].given + flags[CALLERS].given + flags[CALLEES].given <= 1 ||
           error_set(error, "give only one of --by, --callers and --callees");
}

static struct report_options read_options(const struct option_value *flags)
{
    return (struct report_options){
        .view = (enum view)flags[VIEW].number,
        .view_given = flags[VIEW].given,
        .inclusive = flags[INCLUSIVE].number,
        .list = flags[LIST].number,
        .mine = flags[MINE].number,
        .grouping = (enum grouping)flags[BY].number,
        .event_name = flags[EVENT].text,
        .callers_of = flags[CALLERS].text,
        .callees_of = flags[CALLEES].text,
        .method = flags[METHOD].text,
    };
}

static size_t rows_wanted(const struct report *report, const struct option_value *flags)
{
    if (flags[LIST].number || (flags[BY].number == BY_KIND && !flags[NUMBER].given))
        return SHEET_ALL_ROWS;
    if (flags[NUMBER].given)
        return flags[NUMBER].number;
    return report->usual_rows ? report->usual_rows : USUAL_ROWS;
}

/* `words` has room for them all. A value follows `=`, since it may start with `-` or `@`. */
static void repeat_selection(const char **words, struct sheet *sheet, const char *trace,
                             const struct option_value *flags)
{
    *words++ = trace;
    for (size_t flag = SELECTION; flag < COUNT_OF(options); flag++) {
        const char *name = options[flag].names[options[flag].names[1] != NULL];
        if (flags[flag].given && options[flag].kind == OPTION_TEXT)
            *words++ = sheet_format(sheet, "%s=%s", name, flags[flag].text);
        else if (flags[flag].number)
            *words++ = name;
    }
    *words = flags[VERBOSE].number ? "--verbose" : NULL;
}

static int print_report(struct report_request *request, const struct option_value *flags)
{
    SCOPED(buf) out = {0};
    struct sheet sheet =
        sheet_open(&out, flags[FORMAT].number, flags[VERBOSE].number ? 0 : text_terminal_width());
    sheet.rows = rows_wanted(request->report, flags);
    const char *words[SELECTION_OPTION_COUNT + 3] = {0};
    repeat_selection(words, &sheet, request->trace->path, flags);
    request->options.same_selection = words;
    struct error error;
    bool ok = report_write(&sheet, request, &error);
    request->options.same_selection = NULL;
    sheet_close(&sheet);
    if (ok) {
        fputs(buf_text(&out), stdout);
        /* Warnings come last, where they are seen. */
        fflush(stdout);
        warnings_say(&request->model.warnings);
    }
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", error.message);
}

static int report_dump(const char *path, const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    for (size_t flag = 0; flag < COUNT_OF(options); flag++)
        if (flags[flag].given && flag != FORMAT && flag != VERBOSE && flag != DAC)
            return command_fail(EXIT_CODE_USAGE, "report: %s is for traces, and %s is a dump",
                                options[flag].names[0], path);
    SCOPED(buf) out = {0};
    struct sheet sheet =
        sheet_open(&out, flags[FORMAT].number, flags[VERBOSE].number ? 0 : text_terminal_width());
    struct error error;
    bool ok = verdict_print(path, flags[DAC].text, &sheet, &error);
    sheet_close(&sheet);
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", error.message);
}

static int run(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    const char *path;
    SCOPED(trace) trace = {0};
    struct error error;
    SCOPED(report_request) request = {
        .report = read_operands(arguments, &path, &error),
        .trace = &trace,
        .loading.with_signatures = flags[VERBOSE].number,
        .loading.physical = flags[SELECTION + SELECTION_PHYSICAL].number,
        .loading.unlined.text = flags[flags[CALLERS].given ? CALLERS : CALLEES].text,
        .options = read_options(flags),
        .stream = stdout,
    };
    if (request.report && path && core_is_file(path))
        return strcmp(request.report->name, "summary") == 0
                   ? report_dump(path, arguments)
                   : command_fail(
                         EXIT_CODE_USAGE,
                         "report: %s is for traces, and %s is a dump; leave it out, or see "
                         "`selftrace dump analyze`",
                         request.report->name, path);
    if (!request.report || !check_flags(arguments, request.report, &error) ||
        !selection_read(&request.loading.selection, &flags[SELECTION], &error))
        return command_fail(EXIT_CODE_USAGE, "report: %s", error.message);

    int code = operand_open(&trace, path, request.loading.selection.process);
    return code == EXIT_CODE_DONE ? print_report(&request, flags) : code;
}

static void describe(struct buf *out)
{
    buf_put_u8(out, '\n');
    for (const struct report *const *report = reports; *report; report++)
        buf_printf(out, "  %-12s%s\n", (*report)->name, (*report)->help);
}

const struct command command_report = {
    .name = "report",
    .summary = "Say what a trace holds: the hottest functions, the events, what was lost.",
    .usage = "[TRACE] [REPORT] [options]",
    .description = OPERAND_HELP
    "Of a dump, it tells what is wrong: a crash, a hang, or what fills the memory.\n",
    .describe_more = describe,
    .examples = "selftrace report\n"
                "selftrace report run.nettrace topN --number 20 --inclusive --verbose\n"
                "selftrace report traces/ topN --mine\n"
                "selftrace report traces/ topN --callers Cart.Add --from 10s --to 20s\n"
                "selftrace report traces/ lines --method Cart.Add\n"
                "selftrace report traces/ events --list --event Exception/Start\n"
                "selftrace report traces/ --process 4242 --format json\n"
                "selftrace report crash.dmp\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 2},
    .run = run,
};
