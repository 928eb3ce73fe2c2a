/* libedit is opened on first need, so that the command runs in an image that lacks it. */
#include "cli/dump/prompt.h"

#include <dlfcn.h>
#include <locale.h>
#include <unistd.h>

#include "cli/dump/session.h"

#define PROMPT "> "

static char *(*edit_line)(const char *prompt);
static int (*add_history)(const char *line);

/* One of the commands' names and flags that begin with `start`; `index` counts the calls. */
static char *complete(const char *start, int index)
{
    SCOPED(map) matches = {0};
    for (const struct dump_command *const *command = dump_commands; *command; command++) {
        const struct syntax *syntax = &(*command)->syntax;
        for (size_t i = 0; i <= syntax->option_count; i++) {
            const char *word = i ? syntax->options[i - 1].names[0] : (*command)->names[0];
            if ((*start || !i) && strncmp(word, start, strlen(start)) == 0)
                map_add(&matches, word, strlen(word), NULL);
        }
    }
    return matches.entries.items && (size_t)index < matches.count
               ? strdup(map_key(&matches, &matches.entries.items[index]))
               : NULL;
}

static void open_editor(void)
{
    void *library = dlopen("libedit.so.2", RTLD_NOW);
    library = library ? library : dlopen("libedit.so.0", RTLD_NOW);
    if (!library)
        return;
    setlocale(LC_CTYPE, "");
    *(void **)&add_history = dlsym(library, "add_history");
    *(void **)&edit_line = add_history ? dlsym(library, "readline") : NULL;
    char *(**completer)(const char *, int) = dlsym(library, "rl_completion_entry_function");
    if (completer)
        *completer = complete;
}

char *prompt_read(void)
{
    bool is_terminal = isatty(STDIN_FILENO);
    if (is_terminal && isatty(STDOUT_FILENO) && !edit_line)
        open_editor();
    char *line = NULL;
    if (edit_line) {
        line = edit_line(PROMPT);
        if (line && *line)
            add_history(line);
        return line;
    }
    size_t size = 0;
    fputs(is_terminal ? PROMPT : "", stderr);
    if (getline(&line, &size, stdin) >= 0)
        return line;
    free(line);
    return NULL;
}
