/* selftrace-manual TEMPLATES, run in a folder that has the folders man1, man5 and completion. */
#include <err.h>

#include "lib/base/file.h"
#include "packaging/manual/manual.h"

#define PLACEHOLDER "# The build puts the table of commands and flags here.\n"
#define MOST_TEMPLATE_BYTES 65536

static FILE *create(const char *path)
{
    FILE *out = fopen(path, "we");
    if (!out)
        err(EXIT_CODE_FAILED, "cannot create %s", path);
    return out;
}

static void finish(FILE *out)
{
    if (ferror(out) || fclose(out) != 0)
        err(EXIT_CODE_FAILED, "cannot write the manual");
}

static void write_pages(const struct command *command)
{
    struct buf path = {0};
    buf_put_text(&path, "man1/");
    man_page_name(command, &path);
    buf_put_text(&path, ".1");
    FILE *out = create(buf_text(&path));
    buf_release(&path);
    man_write_command(command, out);
    finish(out);
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        if (manual_owns(command, *each))
            write_pages(*each);
}

static void write_completion(const char *templates, const char *path, void (*write_table)(FILE *))
{
    struct buf source = {0}, template = {0};
    struct error error;
    buf_printf(&source, "%s/%s", templates, path);
    if (!file_read(buf_text(&source), MOST_TEMPLATE_BYTES, &template, &error))
        errx(EXIT_CODE_FAILED, "%s", error.message);
    const char *text = buf_text(&template);
    const char *place = strstr(text, PLACEHOLDER);
    if (!place)
        errx(EXIT_CODE_FAILED, "%s has no place for the table", path);
    FILE *out = create(path);
    fprintf(out, "%.*s", (int)(place - text), text);
    write_table(out);
    fputs(place + strlen(PLACEHOLDER), out);
    finish(out);
    buf_release(&source);
    buf_release(&template);
}

int main(int count, char **words)
{
    if (count != 2)
        errx(EXIT_CODE_USAGE, "usage: selftrace-manual TEMPLATES");
    write_pages(&command_selftrace);
    FILE *out = create("man5/selftrace.ini.5");
    man_write_settings(out);
    finish(out);
    write_completion(words[1], "completion/selftrace.bash", completion_write_shell);
    write_completion(words[1], "completion/selftrace.zsh", completion_write_shell);
    write_completion(words[1], "completion/selftrace.fish", completion_write_fish);
    return EXIT_CODE_DONE;
}
