/* libedit is opened on first need: linking it would slow each start of the command by a quarter. */
#include "cli/dump/prompt.h"

#include <locale.h>
#include <unistd.h>

#include "cli/base/late_library.h"
#include "cli/dump/session.h"
#include "lib/base/file.h"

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

/* The tarball's ncurses cannot read a distribution's descriptions, so some lie beside it. */
static void offer_terminals(void *library)
{
    Dl_info info;
    if (!dladdr(dlsym(library, "readline"), &info))
        return;
    const char *path = info.dli_fname;
    SCOPED_MEMORY char *folder =
        text_format("%.*sterminfo", (int)(file_base_name(path) - path), path);
    if (access(folder, X_OK) == 0)
        setenv("TERMINFO", folder, true);
}

static void open_editor(void)
{
    /* The tarball's has the first name, and Debian's the second. */
    void *library = dlopen("libedit.so.0", RTLD_NOW);
    library = library ? library : dlopen("libedit.so.2", RTLD_NOW);
    if (!late_library_find(library, "add_history", &add_history) ||
        !late_library_find(library, "readline", &edit_line))
        return;
    setlocale(LC_CTYPE, "");
    offer_terminals(library);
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
