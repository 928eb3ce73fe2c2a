#include <errno.h>

#include "cli/command.h"
#include "config/words.h"

static const struct command *const commands[] = {
    &command_collect, &command_collect_linux, &command_report,        &command_convert,
    &command_diff,    &command_config,        &command_list_profiles,
};

/* Commands of the dotnet tools that users will try. */
static const char *const missing_commands[] = {"ps", "counters", "gcdump", "dump"};

static void print_help(FILE *out)
{
    fputs("Traces .NET and native programs from inside the process, without root.\n\n"
          "Usage: selftrace COMMAND [options]\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        options_print_row(commands[i]->name, commands[i]->summary, out);
    fputs("\nOptions:\n", out);
    options_print_row("-?, -h, --help", "Show this help, or after a command its own.", out);
    options_print_row("--version", "Show the version.", out);
    fputs(
        "\nExamples:\n"
        "  selftrace collect -o run.nettrace -- dotnet Api.dll\n"
        "  selftrace report run.nettrace topN\n"
        "  selftrace convert run.nettrace --format html\n"
        "  selftrace diff before.nettrace after.nettrace --fail-on 'cpu>10%'\n"
        "  LD_PRELOAD=/opt/selftrace/lib/libselftrace.so SELFTRACE_CONFIG=prod.ini dotnet Api.dll\n"
        "\nExit codes: 0 done, 1 failed, 2 bad usage or settings, 3 a rule of --fail-on failed.\n"
        "collect gives its program's.\n",
        out);
}

static int run_command(const char *name, char **words)
{
    struct suggestion suggestion = {.typed = span_of(name)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (word_is(suggestion.typed, commands[i]->name))
            return command_run(commands[i], words);
        suggestion_offer(&suggestion, commands[i]->name);
    }
    for (size_t i = 0; i < COUNT_OF(missing_commands); i++) {
        if (word_is(suggestion.typed, missing_commands[i]))
            return command_fail(EXIT_CODE_USAGE, "%s is not available in this version",
                                missing_commands[i]);
    }
    suggestion_offer(&suggestion, "--help");
    suggestion_offer(&suggestion, "--version");
    struct error error;
    error_set(&error, "unknown %s '%.80s'", name[0] == '-' ? "flag" : "command", name);
    suggestion_append(&suggestion, "see --help", &error);
    return command_fail(EXIT_CODE_USAGE, "%s", error.message);
}

static int run(char **words)
{
    if (!words[0]) {
        print_help(stderr);
        return EXIT_CODE_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("selftrace " SELFTRACE_VERSION);
        return EXIT_CODE_DONE;
    }
    if (strcmp(words[0], "help") != 0 && !options_is_help(words[0]))
        return run_command(words[0], words + 1);
    if (words[1])
        return run_command(words[1], (char *[]){(char[]){"--help"}, NULL});
    print_help(stdout);
    return EXIT_CODE_DONE;
}

int main(int count, char **words)
{
    int code = run(words + (count > 0));
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_CODE_DONE)
        return command_fail(EXIT_CODE_FAILED, "cannot write the output: %s", strerror(errno));
    return code;
}
