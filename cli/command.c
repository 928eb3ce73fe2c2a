#include "cli/command.h"

#include "config/words.h"

PRINTF_LIKE(1, 0) static void say(const char *format, va_list arguments)
{
    char message[8192];
    vsnprintf(message, sizeof message, format, arguments);
    text_make_printable(message);
    fprintf(stderr, "selftrace: %s\n", message);
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int command_fail(enum exit_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return (int)code;
}

static void print_help(const struct command *command)
{
    printf("%s\n\nUsage: selftrace %s %s\n\n", command->summary, command->name, command->usage);
    if (command->description)
        printf("%s\n", command->description);
    options_print(&command->syntax, stdout);
    fputs("\nExamples:\n", stdout);
    for (const char *line = command->examples; *line;) {
        int size = (int)strcspn(line, "\n");
        printf("  %.*s\n", size, line);
        line += size + (line[size] == '\n');
    }
}

int command_run(const struct command *command, char **words)
{
    struct arguments arguments;
    struct error error;
    int code = EXIT_CODE_DONE;
    if (!arguments_parse(&arguments, &command->syntax, words, &error))
        code = command_fail(EXIT_CODE_USAGE, "%s: %s", command->name, error.message);
    else if (arguments.wants_help)
        print_help(command);
    else
        code = command->run(&arguments);
    arguments_release(&arguments);
    return code;
}
