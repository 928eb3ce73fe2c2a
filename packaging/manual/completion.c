#include "packaging/manual/manual.h"

/* `path` is the words that lead to the command, which may be listed in several places. */
typedef void command_writer(const struct command *command, const char *path, FILE *out);

static void write_tree(const struct command *command, const char *path, command_writer *write,
                       FILE *out)
{
    write(command, path, out);
    for (const struct command *const *each = command->subcommands; each && *each; each++) {
        struct buf longer = {0};
        buf_printf(&longer, "%s %s", path, command_word(*each));
        write_tree(*each, buf_text(&longer), write, out);
        buf_release(&longer);
    }
}

static void put_names(struct flag *flag, const char *separator, FILE *out)
{
    for (size_t i = 0; i < 3 && flag->names[i]; i++)
        fprintf(out, "%s%s", i > 0 ? separator : "", flag->names[i]);
}

static void shell_flag(struct flag *flag, FILE *out)
{
    fputc(' ', out);
    put_names(flag, " ", out);
}

static void shell_value(struct flag *flag, FILE *out)
{
    if (!flag->takes_value)
        return;
    fputs("        ", out);
    put_names(flag, " | ", out);
    fprintf(out, ") flags= offers='%s'%s ;;\n", buf_text(&flag->values),
            flag->values.size > 0 ? " files=" : "");
}

static void shell_command(const struct command *command, const char *path, FILE *out)
{
    struct buf offers = {0};
    manual_operand_words(command, &offers);
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        buf_printf(&offers, "%s ", command_word(*each));
    fprintf(out, "    '%s')\n        files=%s offers='%s' flags='--help%s", path,
            command->subcommands ? "" : "yes", buf_text(&offers),
            *command->name ? "" : " --version");
    buf_release(&offers);
    manual_each_flag(command, shell_flag, out);
    fputs("'\n        case $2 in\n", out);
    manual_each_flag(command, shell_value, out);
    fputs("        esac ;;\n", out);
}

void completion_write_shell(FILE *out)
{
    fputs("_selftrace_offer() {\n    case $1 in\n", out);
    write_tree(&command_selftrace, "selftrace", shell_command, out);
    fputs("    *) return 1 ;;\n    esac\n}\n", out);
}

/* Its first sentence, which is what fits beside a word in a menu. */
static void fish_description(const char *text, FILE *out)
{
    fputs(" -d '", out);
    for (; *text && !(text[0] == '.' && (text[1] == ' ' || !text[1])); text++)
        fprintf(out, "%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    fputs("'\n", out);
}

static void fish_flag(struct flag *flag, FILE *out)
{
    fputs("complete $here", out);
    for (size_t i = 0; i < 3 && flag->names[i]; i++) {
        const char *name = flag->names[i] + strspn(flag->names[i], "-");
        fprintf(out, " -%c %s", flag->names[i][1] == '-' ? 'l' : name[1] ? 'o' : 's', name);
    }
    if (flag->values.size > 0)
        fprintf(out, " -x -a '%s'", buf_text(&flag->values));
    else if (flag->takes_value)
        fputs(" -r", out);
    fish_description(buf_text(&flag->text), out);
}

static void fish_command(const struct command *command, const char *path, FILE *out)
{
    fprintf(out, "\nset -a __selftrace_commands '%s'\n", path);
    fprintf(out, "set -l here -c selftrace -n '__selftrace_is \"%s\"'\n", path);
    for (const struct command *const *each = command->subcommands; each && *each; each++) {
        fprintf(out, "complete $here -f -a %s", command_word(*each));
        fish_description((*each)->summary, out);
    }
    struct buf words = {0};
    manual_operand_words(command, &words);
    if (words.size > 0)
        fprintf(out, "complete $here -a '%s'\n", buf_text(&words));
    buf_release(&words);
    manual_each_flag(command, fish_flag, out);
}

void completion_write_fish(FILE *out)
{
    write_tree(&command_selftrace, "selftrace", fish_command, out);
}
