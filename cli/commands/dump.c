#include "cli/base/command.h"
#include "cli/base/output_path.h"
#include "cli/dump/blocker.h"
#include "cli/dump/collect.h"
#include "cli/dump/copy_core.h"
#include "cli/dump/shell.h"

enum {
    OUTPUT = TARGET_OPTION_COUNT,
    TYPE,
    CRASH_REPORT,
    DIAG,
    NO_PAUSE,
};

static const struct option_spec collect_options[] = {
    TARGET_OPTIONS,
    [OUTPUT] = {{"-o", "--output"},
                OPTION_TEXT,
                "FILE",
                "Where the process writes it. The default is core_yyyyMMdd_HHmmss."},
    [TYPE] = {{"--type"},
              OPTION_CHOICE,
              .choices = dump_type_names,
              .help = "Full, the default, is all memory. Heap leaves out code. Mini has only the "
                      "stacks, and Triage those without paths and other personal data."},
    [CRASH_REPORT] = {{"--crashreport"}, .help = "Also write the stacks to FILE.crashreport.json."},
    [DIAG] = {{"--diag"}, .help = "Have createdump log to the process's stdout."},
    [NO_PAUSE] = {{"--no-pause"},
                  .help =
                      "Write a Full or Heap dump here, from a forked copy. It has no registers."},
};

/* A process that is not dumpable cannot be looked at either, which is the vaguer complaint. */
static bool find_runtime(struct runtime *runtime, const struct arguments *arguments,
                         struct error *error)
{
    if (runtime_from_flags(runtime, arguments, error))
        return true;
    struct dump_obstacles obstacles;
    dump_obstacles_find(&obstacles, (pid_t)arguments->options[TARGET_OPTION_PID].number);
    if (obstacles.undumpable)
        dump_obstacles_check(&obstacles, error);
    return false;
}

static int run_collect(const struct arguments *arguments)
{
    const struct option_value *flags = arguments->options;
    if (target_flag_count(arguments) != 1)
        return command_fail(
            EXIT_CODE_USAGE,
            "dump collect: choose a process with one of -p, -n and --diagnostic-port");
    SCOPED(buf) path = {0};
    output_path_choose(&path, flags[OUTPUT].text, "core_", "");
    struct dump_request request = {.path = buf_text(&path),
                                   .type = (enum dump_type)flags[TYPE].number,
                                   .logging = flags[DIAG].number,
                                   .crash_report = flags[CRASH_REPORT].number};
    if (flags[NO_PAUSE].number && (request.logging || request.crash_report ||
                                   (request.type != DUMP_FULL && request.type != DUMP_HEAP)))
        return command_fail(EXIT_CODE_USAGE, "dump collect: --no-pause gives only the types Full "
                                             "and Heap, without --crashreport and --diag");
    struct runtime runtime;
    struct error error;
    bool ok = find_runtime(&runtime, arguments, &error) &&
              (runtime.listener < 0 || runtime_resume(&runtime, &error)) &&
              (flags[NO_PAUSE].number ? dump_collect_from_copy : dump_collect)(&runtime, &request,
                                                                               &error);
    runtime_release(&runtime);
    return ok ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "no dump: %s", error.message);
}

static const struct command collect = {
    .name = "dump collect",
    .summary = "Have a running .NET process write a dump of itself.",
    .usage = "(-p PID | -n NAME | --diagnostic-port PATH) [options]",
    .description =
        "The process is paused meanwhile, unless --no-pause is given. A dump that would\n"
        "not fit on the disk or under the memory limit is refused.\n",
    .examples = "selftrace dump collect -p 1234\n"
                "selftrace dump collect --name Api --type Heap --output api.dmp\n",
    .syntax = {.options = collect_options, .option_count = COUNT_OF(collect_options)},
    .run = run_collect,
};

enum {
    COMMANDS,
    DAC,
};

static const struct option_spec analyze_options[] = {
    [COMMANDS] = {{"-c", "--command"},
                  OPTION_LIST,
                  "COMMAND",
                  .help = "Run it before those of stdin. It may be repeated."},
    [DAC] = {{"--dac"},
             OPTION_TEXT,
             "PATH",
             "The libmscordaccore.so to load, or its folder, where the process's runtime is not "
             "installed. It is code, so name only one that you trust."},
};

static int run_analyze(const struct arguments *arguments)
{
    if (arguments->operands.count == 0)
        return command_fail(EXIT_CODE_USAGE, "dump analyze: name a dump");
    if (arguments->operands.count > 1 && arguments->list.count != 1)
        return command_fail(EXIT_CODE_USAGE,
                            "dump analyze: name one dump, and give each command its -c");
    SCOPED_VEC(const char *) lines = {0};
    VEC_FOREACH (line, &arguments->list)
        VEC_PUSH(&lines, *line);
    /* A single -c takes several commands. */
    for (size_t i = 1; i < arguments->operands.count; i++)
        VEC_PUSH(&lines, arguments->operands.items[i]);
    return dump_analyze(arguments->operands.items[0], arguments->options[DAC].text, lines.items,
                        lines.count);
}

static const struct command analyze = {
    .name = "dump analyze",
    .summary = "Explore a dump with dotnet-dump's commands.",
    .usage = "FILE [options]",
    .description =
        "It reads commands until `exit`, and `help` lists them. A command that fails makes the\n"
        "exit code 1, and one that is not known 2, unless it was typed at the prompt.\n",
    .examples = "selftrace dump analyze api.dmp\n"
                "selftrace dump analyze api.dmp -c 'dumpheap -stat' -c 'clrstack -all' -c exit\n",
    .syntax = {.options = analyze_options,
               .option_count = COUNT_OF(analyze_options),
               .max_operands = 100},
    .run = run_analyze,
};

const struct command command_dump = {
    .name = "dump",
    .summary = "Take a process dump and analyze it, as dotnet-dump does.",
    .usage = "COMMAND [options]",
    .examples = "selftrace dump collect -p 1234 --type Heap\n",
    .subcommands = (const struct command *const[]){&collect, &analyze, &command_ps, NULL},
};
