#include "config/provider_arguments.h"

#include <stdlib.h>

/* Each letter of an escape, above the character that it stands for. */
static const char escape_letters[] = "rnt\\";
static const char escaped_characters[] = "\r\n\t\\";

/* As in dotnet-trace, \" is a quote like any other, which runbooks rely on. */
static bool unescape(struct span text, struct buf *out, struct error *error)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.at[i];
        if (c == '\\' && i + 1 < text.size) {
            c = text.at[++i];
            const char *letter = strchr(escape_letters, c);
            if (letter)
                c = escaped_characters[letter - escape_letters];
            else if (is_letter(c) || is_digit(c))
                return error_set(error, "unknown escape '\\%c'; write a backslash as \\\\", c);
        }
        if (is_control(c) && !strchr(escaped_characters, c))
            return error_set(error, "the arguments hold a control character");
        buf_put_u8(out, (uint8_t)c);
    }
    return true;
}

static void put_pair(struct span key, struct span value, struct buf *out)
{
    const char *quote = span_has_any(value, ";=,# ") || span_has_invisible(value) ? "\"" : "";
    buf_printf(out, "%s%.*s=%s%.*s%s", out->size > 0 ? ";" : "", (int)key.size, key.at, quote,
               (int)value.size, value.at, quote);
}

static bool set_pair(char **arguments, struct span key, struct span value, struct error *error)
{
    SCOPED(buf) merged = {0};
    for (struct span rest = span_of(*arguments); rest.size > 0;) {
        struct span pair = span_split(&rest, ";");
        if (pair.size <= key.size || pair.at[key.size] != '=' ||
            memcmp(pair.at, key.at, key.size) != 0) {
            buf_put(&merged, ";", merged.size > 0);
            buf_put(&merged, pair.at, pair.size);
        }
    }
    put_pair(key, value, &merged);
    bool fits = merged.size <= PROVIDER_ARGUMENTS_LIMIT;
    char *text = fits ? buf_take_text(&merged) : NULL;
    if (!fits)
        return error_set(error, "the arguments are over the limit of %d bytes",
                         PROVIDER_ARGUMENTS_LIMIT);
    if (!text)
        return error_set(error, "out of memory");
    free(*arguments);
    *arguments = text;
    return true;
}

static bool add_pair(char **arguments, struct span pair, struct error *error)
{
    struct span value = pair, key = span_split(&value, "=");
    value = span_trim(value);
    if (value.size >= 2 && value.at[0] == '"' && value.at[value.size - 1] == '"')
        value = (struct span){value.at + 1, value.size - 2};
    if (span_has_any(key, "\"") || span_has_any(value, "\""))
        return error_set(error, "in '%.*s', quotation marks must enclose the whole value",
                         SPAN_SHOWN(pair));
    if (key.size == 0 || key.size == pair.size || span_has_any(key, ",#") ||
        span_has_invisible(key))
        return error_set(error,
                         "the argument '%.*s' is not key=value; put quotation marks around a value "
                         "that holds a semicolon",
                         SPAN_SHOWN(pair));
    return set_pair(arguments, key, value, error);
}

bool provider_arguments_merge(char **arguments, struct span text, struct error *error)
{
    SCOPED(buf) plain = {0};
    bool ok = unescape(text, &plain, error);
    struct span rest = span_of(buf_text(&plain));
    if (ok && plain.failed)
        ok = error_set(error, "out of memory");
    while (ok && rest.size > 0) {
        struct span pair = span_split(&rest, ";");
        ok = pair.size == 0 || add_pair(arguments, pair, error);
    }
    return ok;
}

bool provider_arguments_add_lines(char **arguments, const char *key, const char *lines,
                                  struct error *error)
{
    if (strstr(*arguments, lines))
        return true;
    SCOPED(buf) joined = {0};
    for (struct span rest = span_of(*arguments); rest.size > 0;) {
        struct span value = span_split(&rest, ";"), name = span_split(&value, "=");
        size_t quotes = value.size >= 2 && value.at[0] == '"';
        if (name.size == strlen(key) && memcmp(name.at, key, name.size) == 0)
            buf_printf(&joined, "%.*s\n", (int)(value.size - 2 * quotes), value.at + quotes);
    }
    buf_put_text(&joined, lines);
    struct span value = span_of(buf_text(&joined));
    return joined.failed ? error_set(error, "out of memory")
                         : set_pair(arguments, span_of(key), value, error);
}

void provider_arguments_print(const char *arguments, struct buf *out)
{
    for (; *arguments; arguments++) {
        const char *special = strchr(escaped_characters, *arguments);
        if (special)
            buf_put_u8(out, '\\');
        buf_put(out, special ? &escape_letters[special - escaped_characters] : arguments, 1);
    }
}
