#include "cli/collect/flags.h"
#include "cli/collect/launch.h"
#include "cli/command.h"
#include "config/table.h"

enum {
    OUTPUT,
    CONFIG,
    FORMAT,
    BUFFER_SIZE,
    BUFFERING_MODE,
    SHOW_CHILD_IO,
    RUNDOWN,
    RESUME_RUNTIME,
};

#define NO_ATTACH                                                                                  \
    FLAGS_NOT_YET "; start the program with `selftrace collect -- CMD`, or with LD_PRELOAD"
#define NO_STOPPING_EVENT FLAGS_NOT_YET "; use --duration"

/* Only the first works. The real tool takes the numbers too. */
static const char *const buffering_modes[] = {"drop", "block", "0", "1", NULL};

/* clang-format off */
static const struct option_spec options[] = {
    [OUTPUT] = FLAGS_OUTPUT_OPTION,
    [CONFIG] = FLAGS_CONFIG_OPTION,
    [FORMAT] = {{"--format"}, OPTION_CHOICE, "FORMAT", .choices = format_names,
        .help = "Beside the nettrace file, also write speedscope, chromium, pprof, folded or html."},
    [BUFFER_SIZE] = {{"--buffersize"}, OPTION_NUMBER, "MB", .min = 1, .max = 512 * 1024,
        .help = "The runtime's event buffer. It sets max_memory to twice as much."},
    [BUFFERING_MODE] = {{"--buffering-mode"}, OPTION_CHOICE, "drop", .choices = buffering_modes,
        .help = "A full buffer drops events and counts them."},
    [SHOW_CHILD_IO] = {{"--show-child-io"}, OPTION_SWITCH, .fallback = 1,
        .help = "CMD has its input and output anyway; this takes the progress line away. "
                "With false, CMD gets /dev/null."},
    [RUNDOWN] = {{"--rundown"}, OPTION_SWITCH,
        .help = "Changes nothing: methods are named without a rundown."},
    [RESUME_RUNTIME] = {{"--resume-runtime"}, OPTION_SWITCH, .fallback = 1,
        .help = "Changes nothing: the runtime goes on as soon as it is traced."},
    {{"-p", "--process-id"}, OPTION_REFUSED, .help = NO_ATTACH},
    {{"-n", "--name"}, OPTION_REFUSED, .help = NO_ATTACH},
    {{"--diagnostic-port", "--dport"}, OPTION_REFUSED, .help = NO_ATTACH},
    {{"--stopping-event-provider-name"}, OPTION_REFUSED, .help = NO_STOPPING_EVENT},
    {{"--stopping-event-event-name"}, OPTION_REFUSED, .help = NO_STOPPING_EVENT},
    {{"--stopping-event-payload-filter"}, OPTION_REFUSED, .help = NO_STOPPING_EVENT},
    {{"--dsrouter"}, OPTION_REFUSED,
        .help = "is for iOS and Android, and selftrace traces Linux processes only"},
};
/* clang-format on */

static bool check(const struct arguments *arguments, struct error *error)
{
    const struct option_value *given = arguments->options;
    if (given[BUFFERING_MODE].number % 2 != 0)
        return error_set(error, "--buffering-mode block is refused: a traced program never waits "
                                "for its trace; raise --buffersize");
    if (!given[RESUME_RUNTIME].number)
        return error_set(error, "--resume-runtime false is refused: nothing else could resume it");
    if (given[BUFFER_SIZE].given && flags_find(arguments, "max_memory"))
        return error_set(error, "--buffersize sets --max-memory; give one of them");
    if (!arguments->program || !arguments->program[0])
        return error_set(error, "name a program to run: selftrace collect -- dotnet App.dll");
    return flags_check_output(given[OUTPUT].text, error);
}

static int launch(const struct arguments *arguments, struct settings *settings)
{
    const struct option_value *given = arguments->options;
    if (given[BUFFER_SIZE].given)
        settings->max_memory = MAX(2 * given[BUFFER_SIZE].number * 1024 * 1024,
                                   setting_find(span_of("max_memory"))->min);
    struct launch launch = {
        .words = arguments->program,
        .output = given[OUTPUT].text,
        .format = (enum format)given[FORMAT].number,
        .silences_program = !given[SHOW_CHILD_IO].number,
        .shows_progress = !(given[SHOW_CHILD_IO].given && given[SHOW_CHILD_IO].number),
        .folder_only_flag = flags_find_folder_only(arguments),
    };
    return launch_run(&launch, settings);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!check(arguments, &error))
        return command_fail(EXIT_CODE_USAGE, "collect: %s", error.message);
    struct settings settings;
    int code = flags_load_settings(arguments, arguments->options[CONFIG].text, &settings)
                   ? launch(arguments, &settings)
                   : EXIT_CODE_USAGE;
    settings_release(&settings);
    return code;
}

const struct command command_collect = {
    .name = "collect",
    .summary = "Run a program and trace it.",
    .usage = "[options] -- CMD [ARGUMENTS...]",
    .description =
        "Samples are of CPU time by default, where dotnet-trace's are of wall time. CMD keeps its\n"
        "input, output, signals and exit code. Of several processes, the first .NET one that is "
        "not\n"
        "the SDK gets the file, else CMD; the others get files beside it. When --duration is "
        "over,\n"
        "CMD gets SIGTERM, and SIGKILL ten seconds later.\n",
    .examples = "selftrace collect -o run.nettrace -- dotnet Api.dll\n"
                "selftrace collect --profile startup -- dotnet run -c Release\n"
                "selftrace collect --profile cpu-sampling --clrevents gc,exception --duration 30 "
                "-- ./Api\n"
                "selftrace collect --config prod.ini -o traces/ -- ./server\n",
    .syntax = {options, COUNT_OF(options), .takes_settings = true, .takes_program = true},
    .run = run,
};
