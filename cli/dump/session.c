#include "cli/dump/session.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "cli/base/command.h"
#include "cli/base/text.h"

#define DUMP_ROW(name) &dump_command_##name,
const struct dump_command *const dump_commands[] = {DUMP_COMMANDS(DUMP_ROW) NULL};

void dump_print(const char *format, ...)
{
    static struct buf line;
    buf_clear(&line);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);
    puts(buf_text(&line));
}

struct grouped grouped(uint64_t number)
{
    char digits[24];
    struct grouped result = {0};
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0, at = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}

void dump_name_put(struct dump_process *process, enum dac_slot slot, uint64_t subject,
                   struct buf *out)
{
    SCOPED_MEMORY char *name = subject ? dac_name(&process->dac, slot, subject) : NULL;
    buf_put_text(out, name ? name : "<unknown>");
}

void dump_module_path_put(struct dump_process *process, uint64_t module, struct buf *out)
{
    struct dac_module data = {0};
    (void)DAC_CALL(process->dac.sos, DAC_MODULE, module, DAC_OUT(&data));
    dump_name_put(process, DAC_FILE_NAME, data.file, out);
}

void dump_method_put(struct dump_process *process, uint64_t code, uint64_t line_at, struct buf *out)
{
    uint64_t method = 0;
    (void)DAC_CALL(process->dac.sos, DAC_METHOD_AT, code, DAC_OUT(&method));
    dump_name_put(process, DAC_METHOD_NAME, method, out);
    if (line_at)
        dump_line_put(process, line_at, out);
}

bool dump_parse_address(const char *text, uint64_t *address, struct error *error)
{
    if (!text)
        return error_set(error, "give an address, in hex");
    char *end;
    errno = 0;
    *address = strtoull(text, &end, 16);
    return (isxdigit((unsigned char)*text) && !*end && !errno) ||
           error_set(error, "\"%s\" is not an address in hex", text);
}

bool dump_parse_object(struct dump_session *session, const struct arguments *arguments,
                       uint64_t *object, struct error *error)
{
    return dump_parse_address(dump_operand(arguments, 0), object, error) &&
           (dump_type_of(&session->process, *object) ||
            error_set(error, "the dump has no object at %" PRIx64 "; dumpheap lists them",
                      *object));
}

bool dump_session_heap(struct dump_session *session, struct error *error)
{
    return session->has_heap ||
           (session->has_heap = dump_heap_open(&session->heap, &session->process, error));
}

static const struct dump_command *find_command(const char *name, struct error *error)
{
    for (const struct dump_command *const *command = dump_commands; *command; command++)
        for (size_t i = 0; i < COUNT_OF((*command)->names) && (*command)->names[i]; i++)
            if (strcasecmp(name, (*command)->names[i]) == 0)
                return *command;
    error_set(error, "\"%s\" is not a command here; `help` lists them, and dotnet-dump has more",
              name);
    return NULL;
}

static void print_help(const struct dump_command *command)
{
    printf("%s %s\n%s\n", command->names[0], command->usage ? command->usage : "",
           command->summary);
    options_print(&command->syntax, stdout);
}

static bool run_help(struct dump_session *session, const struct arguments *arguments,
                     struct error *error)
{
    (void)session;
    if (arguments->operands.count > 0) {
        const struct dump_command *command = find_command(arguments->operands.items[0], error);
        if (command)
            print_help(command);
        return command != NULL;
    }
    for (const struct dump_command *const *command = dump_commands; *command; command++) {
        SCOPED(buf) names = {0};
        for (size_t i = 0; i < COUNT_OF((*command)->names) && (*command)->names[i]; i++)
            buf_printf(&names, "%s%s", i ? ", " : "", (*command)->names[i]);
        options_print_row(buf_text(&names), (*command)->summary, stdout);
    }
    return true;
}

const struct dump_command dump_command_help = {{"help", "soshelp"},
                                               "[COMMAND]",
                                               "List the commands, or the flags of one.",
                                               {.max_operands = 1},
                                               .run = run_help};
const struct dump_command dump_command_exit = {{"exit", "quit", "q"},
                                               .summary = "End the analysis."};

/* In place. Double quotes keep spaces in a word. NULL after the last. */
static char *take_word(char **rest)
{
    char *at = *rest + strspn(*rest, " \t\r\n"), *word = at, *end = at;
    if (!*at)
        return NULL;
    for (bool is_quoted = false; *at && (is_quoted || !strchr(" \t\r\n", *at)); at++) {
        if (*at == '"')
            is_quoted = !is_quoted;
        else
            *end++ = *at;
    }
    *rest = at + (*at != '\0');
    *end = '\0';
    return word;
}

/* Figures that may be too low are shown, and then the command fails. */
static bool check_heap(struct dump_heap *heap, struct error *error)
{
    if (heap->damage)
        return error_set(error,
                         "this is incomplete: there is no object at %" PRIx64
                         ", so the rest of its "
                         "segment was left out; the heap is damaged, or a collection was moving it",
                         heap->damage);
    if (heap->lacks_roots)
        command_say("some roots cannot be read, so objects may seem dead that are not");
    if (heap->process && heap->process->lacks_names)
        command_say("the dump lacks some types' names, so what is chosen by name may be missing; "
                    "`selftrace dump collect` takes dumps that have them");
    return true;
}

static bool run_command(struct dump_session *session, const struct dump_command *command,
                        const struct arguments *arguments, struct error *error)
{
    if (command->needs_heap && !dump_session_heap(session, error))
        return false;
    if (command->needs_heap && !session->heap.gc.can_be_walked)
        command_say(
            "the dump was taken during a collection, so the heap may be wrong; take another");
    session->heap.damage = 0;
    return command->run(session, arguments, error) && check_heap(&session->heap, error);
}

enum dump_outcome dump_session_run(struct dump_session *session, const char *line)
{
    SCOPED_MEMORY char *text = text_format("%s", line);
    SCOPED_VEC(char *) words = {0};
    char *rest = text, *name = take_word(&rest);
    if (name && (strcmp(name, "sos") == 0 || strcmp(name, "ext") == 0))
        name = take_word(&rest);
    if (!name)
        return DUMP_DONE;
    do
        VEC_PUSH(&words, take_word(&rest));
    while (words.items[words.count - 1]);
    struct error error;
    const struct dump_command *command = find_command(name + (*name == '!'), &error);
    SCOPED(arguments) arguments = {0};
    enum dump_outcome outcome = DUMP_DONE;
    if (!command || !arguments_parse(&arguments, &command->syntax, words.items, &error))
        outcome = DUMP_MISUSED;
    else if (arguments.wants_help)
        print_help(command);
    else if (!command->run)
        return DUMP_EXIT;
    else if (!run_command(session, command, &arguments, &error))
        outcome = DUMP_FAILED;
    if (fflush(stdout) != 0) {
        error_set_system(&error, errno, "cannot write the output");
        outcome = DUMP_FAILED;
    }
    warnings_say(&session->process.warnings);
    warnings_release(&session->process.warnings);
    session->process.warnings = (struct warnings){0};
    if (outcome != DUMP_DONE)
        command_say("%s: %s", command ? command->names[0] : "dump analyze", error.message);
    return outcome;
}
