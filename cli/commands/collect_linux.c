#include "cli/collect/flags.h"
#include "cli/collect/launch.h"
#include "cli/collect/probe.h"
#include "cli/command.h"

enum {
    OUTPUT,
    CONFIG,
    PROBE
};

#define INSTEAD "; start the program with `selftrace collect-linux -- CMD`, or with LD_PRELOAD"

/* clang-format off */
static const struct option_spec options[] = {
    [OUTPUT] = FLAGS_OUTPUT_OPTION,
    [CONFIG] = FLAGS_CONFIG_OPTION,
    [PROBE] = {{"--probe"}, OPTION_SWITCH,
        .help = "Trace nothing, and list the running .NET processes by whether their runtime can "
                "give mixed stacks for events. With -o stdout or -o FILE, as CSV."},
    {{"-p", "--process-id"}, OPTION_REFUSED, .help = FLAGS_NOT_YET INSTEAD},
    {{"-n", "--name"}, OPTION_REFUSED, .help = FLAGS_NOT_YET INSTEAD},
};
/* clang-format on */

static bool check(const struct arguments *arguments, struct error *error)
{
    if (arguments->options[PROBE].number)
        return !arguments->program ||
               error_set(error, "--probe looks at running processes, and takes no program");
    if (!arguments->program || !arguments->program[0])
        return error_set(error, "tracing every running process " FLAGS_NOT_YET INSTEAD);
    return flags_check_output(arguments->options[OUTPUT].text, error);
}

static int launch(const struct arguments *arguments, struct settings *settings)
{
    if (!flags_find(arguments, "event_stacks"))
        settings->event_stacks = EVENT_STACKS_MIXED;
    /* The real collect-linux samples CPU time by default too. */
    settings->replaces_runtime_sampler = false;
    return launch_run(&(struct launch){.words = arguments->program,
                                       .output = arguments->options[OUTPUT].text,
                                       .shows_progress = true,
                                       .folder_only_flag = flags_find_folder_only(arguments)},
                      settings);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!check(arguments, &error))
        return command_fail(EXIT_CODE_USAGE, "collect-linux: %s", error.message);
    if (arguments->options[PROBE].number)
        return probe_run(arguments->options[OUTPUT].text, &error)
                   ? EXIT_CODE_DONE
                   : command_fail(EXIT_CODE_FAILED, "%s", error.message);
    struct settings settings;
    int code = flags_load_settings(arguments, arguments->options[CONFIG].text, &settings)
                   ? launch(arguments, &settings)
                   : EXIT_CODE_USAGE;
    settings_release(&settings);
    return code;
}

const struct command command_collect_linux = {
    .name = "collect-linux",
    .summary = "Like collect, with native frames in the stacks of events.",
    .usage = "[options] -- CMD [ARGUMENTS...]",
    .description =
        "It takes the flags of `dotnet-trace collect-linux`, and needs neither root nor a kernel\n"
        "with user_events. --event-stacks is mixed unless it is given. That needs .NET 10; on an\n"
        "older runtime the stacks of events stay managed, and the trace says so.\n",
    .examples =
        "selftrace collect-linux -o run.nettrace -- dotnet Api.dll\n"
        "selftrace collect-linux --profile thread-time --providers System.Net.Http -- ./Api\n"
        "selftrace collect-linux --clrevents exception --perf-events page-faults -- ./Api\n"
        "selftrace collect-linux --probe\n",
    .syntax = {options, COUNT_OF(options), .takes_settings = true, .takes_program = true},
    .run = run,
};
