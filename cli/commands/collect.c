#include "cli/collect/attach.h"
#include "cli/collect/flags.h"
#include "cli/collect/launch.h"
#include "cli/formats/formats.h"
#include "config/table.h"

enum {
    FOLDER = QUERY_OPTION_FOLDER,
    OUTPUT,
    CONFIG,
    FORMAT,
    BUFFER_SIZE,
    BUFFERING_MODE,
    SHOW_CHILD_IO,
    RUNDOWN,
    RESUME_RUNTIME,
    STOPPING_PROVIDER,
    STOPPING_NAME,
    STOPPING_FILTER,
};

/* Only the first works. The real tool takes the numbers too. */
static const char *const buffering_modes[] = {"drop", "block", "0", "1", NULL};

/* clang-format off */
static const struct option_spec options[] = {
    TARGET_OPTIONS,
    [FOLDER] = FLAGS_FOLDER_OPTION,
    [OUTPUT] = FLAGS_OUTPUT_OPTION,
    [CONFIG] = FLAGS_CONFIG_OPTION,
    [FORMAT] = {{"--format"}, OPTION_CHOICE, "FORMAT", .choices = format_names,
        .help = formats_beside_help},
    [BUFFER_SIZE] = {{"--buffersize"}, OPTION_NUMBER, "MB", .min = 1, .max = 512 * 1024,
        .help = "The runtime's event buffer. It sets max_memory to twice as much."},
    [BUFFERING_MODE] = {{"--buffering-mode"}, OPTION_CHOICE, "drop", .choices = buffering_modes,
        .help = "A full buffer drops events and counts them."},
    [SHOW_CHILD_IO] = {{"--show-child-io"}, OPTION_SWITCH, .fallback = 1,
        .help = "CMD has its input and output anyway; this takes the progress line away. "
                "With false, CMD gets /dev/null."},
    [RUNDOWN] = {{"--rundown"}, OPTION_SWITCH, .fallback = 1,
        .help = "Where the agent cannot be loaded: whether the runtime names its methods at the "
                "end. The agent names them anyway."},
    [RESUME_RUNTIME] = {{"--resume-runtime"}, OPTION_SWITCH, .fallback = 1,
        .help = "With false, a runtime that waits at its start is left to another tool."},
    [STOPPING_PROVIDER] = {{"--stopping-event-provider-name"}, OPTION_TEXT, "PROVIDER",
        .help = "Stop at the first event of this provider, which must be turned on."},
    [STOPPING_NAME] = {{"--stopping-event-event-name"}, OPTION_TEXT, "EVENT",
        .help = "Only at one with this name, such as Method/JittingStarted."},
    [STOPPING_FILTER] = {{"--stopping-event-payload-filter"}, OPTION_TEXT, "FIELD:VALUE,...",
        .help = "Only at one whose fields have these values."},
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
    if (!given[RESUME_RUNTIME].number && arguments->program)
        return error_set(error, "--resume-runtime false with -- CMD: nothing else could resume it");
    if (given[BUFFER_SIZE].given && flags_find(arguments, "max_memory"))
        return error_set(error, "--buffersize sets --max-memory; give one of them");
    if (given[SHOW_CHILD_IO].given && !arguments->program)
        return error_set(error, "--show-child-io is for a program that is run: add -- CMD");
    if (!arguments->program && target_flag_count(arguments) == 0)
        return error_set(error, "name a program to run, or a process: selftrace collect -- dotnet "
                                "App.dll, or selftrace collect -p PID");
    return flags_check(arguments, given[OUTPUT].text, error);
}

static int collect(const struct arguments *arguments, struct settings *settings,
                   struct stopping_event *stop)
{
    const struct option_value *given = arguments->options;
    struct error error;
    if (!stopping_event_prepare(stop, settings, &error))
        return command_fail(EXIT_CODE_USAGE, "collect: %s", error.message);
    if (given[BUFFER_SIZE].given)
        settings->max_memory = MAX(2 * given[BUFFER_SIZE].number * 1024 * 1024,
                                   setting_find(span_of("max_memory"))->min);
    const struct exporter *format = formats[given[FORMAT].number];
    struct store_request store = {.output = given[OUTPUT].text,
                                  .also = given[FORMAT].given && format->write ? format : NULL,
                                  .folder_only_flag = flags_find_folder_only(arguments)};
    struct plain_options plain = {.rundown = given[RUNDOWN].number,
                                  .buffer_chosen = given[BUFFER_SIZE].given ||
                                                   flags_find(arguments, "max_memory")};
    if (!arguments->program)
        return attach_run(&(struct attach){.arguments = arguments,
                                           .store = store,
                                           .stop = stop,
                                           .plain = plain,
                                           .resumes = given[RESUME_RUNTIME].number},
                          settings);
    struct launch launch = {
        .words = arguments->program,
        .store = store,
        .stop = stop,
        .silences_program = !given[SHOW_CHILD_IO].number,
        .shows_progress = !(given[SHOW_CHILD_IO].given && given[SHOW_CHILD_IO].number),
    };
    return launch_run(&launch, settings);
}

static int run(const struct arguments *arguments)
{
    const struct option_value *given = arguments->options;
    struct error error;
    SCOPED(stopping_event) stop = {0};
    SCOPED(settings) settings = {0};
    if (!check(arguments, &error) ||
        !stopping_event_init(&stop, given[STOPPING_PROVIDER].text, given[STOPPING_NAME].text,
                             given[STOPPING_FILTER].text, &error))
        return command_fail(EXIT_CODE_USAGE, "collect: %s", error.message);
    if (!flags_load_settings(arguments, given[CONFIG].text, &settings))
        return EXIT_CODE_USAGE;
    return collect(arguments, &settings, &stop);
}

const struct command command_collect = {
    .name = "collect",
    .summary = "Trace a program that it runs, or a running process.",
    .usage = "[options] (-- CMD [ARGUMENTS...] | -p PID | -n NAME | --dport PATH)",
    .description =
        "Samples are of CPU time by default, where dotnet-trace's are of wall time.\n"
        "\n"
        "CMD keeps its input, output, signals and exit code. Of several processes, the first\n"
        ".NET one that is not the SDK gets the file, else CMD; the others get files beside it.\n"
        "After --duration or the stopping event, CMD gets SIGTERM, and SIGKILL ten seconds later.\n"
        "\n"
        "A running process must be .NET, or preloaded. It is traced until --duration, the\n"
        "stopping event, Enter or Ctrl-C, and then goes on as before.\n",
    .examples = "selftrace collect -o run.nettrace -- dotnet Api.dll\n"
                "selftrace collect -p 4711 --duration 30\n"
                "selftrace collect --profile startup -- dotnet run -c Release\n"
                "selftrace collect --profile cpu-sampling --clrevents gc,exception --duration 30 "
                "-- ./Api\n"
                "selftrace collect --config prod.ini -o traces/ -- ./server\n",
    .syntax = {options, COUNT_OF(options), .takes_settings = true, .takes_program = true},
    .run = run,
};
