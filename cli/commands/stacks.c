#include "cli/dump/awaits.h"
#include "cli/dump/copy.h"
#include "cli/dump/core.h"
#include "cli/dump/examine.h"
#include "cli/symbols/method_name.h"
#include "cli/symbols/symbol_name.h"
#include "cli/target/agent_query.h"
#include "config/values.h"
#include "lib/base/clock.h"
#include "lib/control/stacks_summary.h"

enum {
    DURATION = QUERY_OPTION_COUNT,
    ASYNC,
    DAC,
    COPY_TIMEOUT_S = 600,
    PATIENCE_MS = 20000 /* the runtime has ten seconds to name its methods */
};

static void put_name(const struct stacks_function *function, struct buf *out)
{
    SCOPED(buf) name = {0};
    struct stacks_function readable = *function;
    if (function->kind == STACKS_FRAME_MANAGED)
        method_name_put(&name, function->type_name, function->name, NULL);
    else if (*function->name)
        demangle_symbol(&name, function->name, false);
    readable.module = method_module(function->module, function->name);
    readable.name = buf_text(&name);
    readable.type_name = "";
    stacks_plain_name(&readable, out);
}

static void list_frames(struct sheet *sheet, const struct stacks *stacks,
                        const struct stacks_thread *thread)
{
    static const struct column columns[] = {{"name", NULL}, {"kind", NULL}};
    static const char *const kinds[] = {"native", "managed", "marker"};
    SCOPED(buf) name = {0};
    sheet_table(sheet, "frames", NULL, columns, COUNT_OF(columns));
    for (uint32_t i = 0; i < thread->frame_count; i++) {
        const struct stacks_function *function =
            &stacks->functions.items[stacks->frames.items[thread->first_frame + i]];
        buf_clear(&name);
        put_name(function, &name);
        sheet_row(sheet, (struct cell[]){AS_STRING(buf_text(&name)),
                                         AS_TEXT(kinds[MIN(function->kind, STACKS_FRAME_MARKER)])});
    }
    sheet_end_table(sheet, 0);
}

static void list_group(struct sheet *sheet, const struct stacks *stacks,
                       const struct stacks_set *group)
{
    static const struct column columns[] = {{"id", NULL}, {"name", NULL}, {"cpu_us", NULL}};
    const struct stacks_thread *first = &stacks->threads.items[group->threads.items[0]];
    sheet_object(sheet, NULL);
    sheet_value(sheet, "state", AS_TEXT(stacks_state_name(first->state)));
    sheet_value(sheet, "call", AS_TEXT(first->call));
    sheet_value(sheet, "lock_holder", known_if(first->lock_holder, AS_COUNT(first->lock_holder)));
    sheet_table(sheet, "threads", NULL, columns, COUNT_OF(columns));
    VEC_FOREACH (index, &group->threads) {
        const struct stacks_thread *thread = &stacks->threads.items[*index];
        sheet_row(sheet, (struct cell[]){AS_COUNT(thread->id), AS_STRING(thread->name),
                                         AS_DURATION(thread->cpu_ns)});
    }
    sheet_end_table(sheet, 0);
    list_frames(sheet, stacks, first);
    sheet_end(sheet);
}

/* The text is stacks_print's, which the agent writes too. */
static void list_stacks(struct sheet *sheet, const struct stacks *stacks)
{
    SCOPED(stacks_summary) summary = {0};
    stacks_summary_init(&summary, stacks);
    sheet_value(sheet, "thread_count", AS_COUNT(stacks->threads.count));
    sheet_list(sheet, "deadlocks");
    VEC_FOREACH (cycle, &summary.deadlocks) {
        sheet_list(sheet, NULL);
        VEC_FOREACH (index, &cycle->threads)
            sheet_value(sheet, NULL, AS_COUNT(stacks->threads.items[*index].id));
        sheet_end(sheet);
    }
    sheet_end(sheet);
    sheet_list(sheet, "groups");
    VEC_FOREACH (group, &summary.groups)
        list_group(sheet, stacks, group);
    sheet_end(sheet);
    const char *shortfall = stacks->shortfall;
    sheet_value(sheet, "warnings", AS_LINES(&shortfall, *shortfall ? 1 : 0));
}

static void point_to_awaits(struct agent_query *query, const struct stacks *stacks)
{
    bool is_managed = false;
    VEC_FOREACH (function, &stacks->functions)
        is_managed |= function->kind == STACKS_FRAME_MANAGED;
    if (is_managed)
        buf_printf(query->sheet.out,
                   "\nA method that awaits is on no thread: `selftrace stacks --async -p %u` lists "
                   "those.\n",
                   query->client.pid ? (uint32_t)query->client.pid : query->client.hello.pid);
}

static bool ask(struct agent_query *query, struct error *error)
{
    struct cursor answer;
    SCOPED(stacks) stacks = {0};
    bool ok = control_ask(&query->client, CONTROL_STACKS, PATIENCE_MS, &answer, error) &&
              stacks_read(&stacks, &answer, error);
    if (ok && query->sheet.object) {
        list_stacks(&query->sheet, &stacks);
    } else if (ok) {
        agent_query_put_process(query, query->sheet.out);
        buf_printf(query->sheet.out, ": %zu thread%s\n\n", stacks.threads.count,
                   stacks.threads.count == 1 ? "" : "s");
        stacks_print(&stacks, put_name, query->sheet.out);
        point_to_awaits(query, &stacks);
    }
    return ok;
}

static const struct option_spec options[] = {
    QUERY_OPTIONS,
    [DURATION] = {{"--duration"},
                  OPTION_TEXT,
                  "TIME",
                  .help = "Changes nothing. dotnet-stack waits this long for each thread's first "
                          "stack, and here all are read at once."},
    [ASYNC] = {{"--async"}, .help = "List the pending awaits, of a .NET process or of a DUMP."},
    [DAC] = DAC_OPTION,
};

static bool list_awaits_of_dump(const char *path, const char *dac, struct sheet *sheet,
                                struct error *error)
{
    SCOPED(core) core = {0};
    sheet_value(sheet, "dump", AS_TEXT(path));
    sheet_put(sheet, "%s", path);
    return core_open(&core, path, error) &&
           (dump_awaits_print(&core.target, dac, sheet, error) || error_prefix(error, "%s", path));
}

static bool list_awaits_of_process(const struct arguments *arguments, struct sheet *sheet,
                                   struct error *error)
{
    SCOPED(runtime) runtime = {.listener = -1, .waiting = -1};
    if (!runtime_from_flags(&runtime, arguments, error))
        return false;
    const struct target *target = &runtime.target;
    const char *dac = arguments->options[DAC].text;
    struct dump_copy copy;
    bool ok = dump_copy_open(&copy, &runtime, COPY_TIMEOUT_S, error);
    sheet_value(sheet, "pid", AS_INTEGER(target->pid));
    sheet_value(sheet, "inner_pid", AS_INTEGER(target->inner_pid));
    sheet_value(sheet, "program", AS_STRING(target->program));
    sheet_value(sheet, "pause_us", AS_DURATION(copy.pause_ms * NS_PER_MS));
    sheet_put(sheet, "%s (process %d), which stopped for %u ms", target->program, target->pid,
              copy.pause_ms);
    ok = ok && dump_awaits_print(&copy.target, dac ? dac : copy.dac, sheet, error);
    if (dump_copy_close(&copy, ok, error))
        return true;
    struct error cause = *error;
    return error_set(error,
                     "no awaits from a copy of the process: %.600s; `selftrace stacks --async "
                     "DUMP` reads them from what `dump collect` saves",
                     cause.message);
}

static int run_async(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    if (target_flag_count(arguments) + arguments->operands.count != 1 ||
        flags[QUERY_OPTION_FOLDER].given)
        return command_fail(EXIT_CODE_USAGE,
                            "stacks --async: choose a process with one of -p and -n, or name a "
                            "dump; a folder does not lead to its runtime");
    SCOPED(buf) out = {0};
    struct sheet sheet = sheet_open(&out, flags[QUERY_OPTION_FORMAT].number, 0);
    struct error error;
    bool ok = arguments->operands.count ? list_awaits_of_dump(arguments->operands.items[0],
                                                              flags[DAC].text, &sheet, &error)
                                        : list_awaits_of_process(arguments, &sheet, &error);
    sheet_close(&sheet);
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", error.message);
}

static int run(const struct arguments *arguments)
{
    const char *duration = arguments->options[DURATION].text;
    uint64_t ns;
    struct error error;
    if (duration && !duration_parse(span_of(duration), &ns, &error))
        return command_fail(EXIT_CODE_USAGE, "stacks: --duration: %s", error.message);
    if (arguments->options[ASYNC].number)
        return run_async(arguments);
    if (arguments->operands.count > 0)
        return command_fail(EXIT_CODE_USAGE,
                            "stacks: choose a process with -p or -n; a dump goes with --async");
    return agent_query_run(arguments, true, ask);
}

const struct command command_stacks = {
    .name = "stacks",
    .summary = "Show what every thread of a process is doing now.",
    .usage = "[-p PID | -n NAME | --async DUMP] [options]",
    .description =
        "Shows managed and native frames, innermost first, with equal stacks in one group, and\n"
        "names deadlocks. No thread is stopped, and no blocked one is signalled. A .NET process\n"
        "that was not preloaded gets the agent loaded.\n" QUERY_HELP
        "\nWith --async it lists the async methods that wait, with their callers, what they wait "
        "for\n"
        "and their routes. It reads a copy of the process, which stops only to be forked.\n",
    .examples = "selftrace stacks -p 1\n"
                "selftrace stacks --async -p 1\n"
                "selftrace stacks -n Api --format json\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 1},
    .run = run,
};
