#include "cli/base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/ascii.h"
#include "lib/base/clock.h"
#include "lib/base/utf16.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define LINE_WIDTH 80

/* Controls, line separators, and the marks that reorder a line. */
static bool steers_a_terminal(uint32_t point)
{
    return point < ' ' || (point >= 0x7f && point <= 0x9f) || point == 0x061c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

void text_put_visible(struct buf *out, const char *text)
{
    while (*text) {
        const char *start = text;
        while (*text >= ' ' && *text <= '~')
            text++;
        if (text > start) {
            buf_put(out, start, (size_t)(text - start));
            continue;
        }
        uint32_t point = utf8_next(&text);
        if (point == '\n')
            buf_put_text(out, "\\n");
        else if (steers_a_terminal(point))
            buf_printf(out, "\\u%04x", point);
        else if (point == REPLACEMENT_CHARACTER)
            buf_put_text(out, "\ufffd");
        else
            buf_put(out, start, (size_t)(text - start));
    }
}

void text_vprintf(struct buf *out, const char *format, va_list arguments)
{
    SCOPED(buf) text = {0};
    buf_vprintf(&text, format, arguments);
    text_put_visible(out, buf_text(&text));
}

void text_printf(struct buf *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(out, format, arguments);
    va_end(arguments);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; count++)
        utf8_next(&text);
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (count-- > 0)
        utf8_next(&text);
    return text;
}

size_t text_width(const char *text)
{
    SCOPED(buf) visible = {0};
    text_put_visible(&visible, text);
    return count_characters(buf_text(&visible));
}

/* Past the `module!` of a function's name; else NULL. A bare address needs its module. */
static const char *skip_module(const char *text)
{
    const char *mark = text + strcspn(text, "! /");
    bool is_function = mark > text && *mark == '!' && !strchr(" [", mark[1]);
    return is_function && !has_prefix(mark, "!0x") ? mark + 1 : NULL;
}

/* Past the name's first part, if a type and its method follow that; else NULL. */
static const char *skip_namespace(const char *name)
{
    static const char ends[] = ".<( ";
    const char *type = name + strcspn(name, ends);
    if (*type++ != '.')
        return NULL;
    const char *end = type + strcspn(type, ends);
    bool is_type = *end == '<' || (*end == '.' && !has_prefix(end, ".lambda#"));
    return end > type && is_type ? type : NULL;
}

/* Drops the module, the namespace and the type arguments, in that order, until a name fits. */
static void shorten_name(struct buf *text, size_t width)
{
    const char *name = skip_module(buf_text(text));
    if (!name)
        return;
    size_t length = count_characters(name);
    for (const char *rest; length > width && (rest = skip_namespace(name));) {
        for (; name < rest; length--)
            utf8_next(&name);
    }
    const char *last_close = strrchr(name, '>');
    size_t open = 0;
    size_t size = 0;
    for (; *name; name++) {
        open -= *name == '>' && open > 0;
        bool kept = open == 0 || length <= width;
        open += *name == '<' && last_close && name < last_close;
        if (kept)
            text->data[size++] = (uint8_t)*name;
    }
    text->size = size;
}

/* What is still too long is cut in the middle, which keeps a name's type and its method. */
void text_put_column(struct buf *out, const char *text, size_t width, bool cut)
{
    static const char dots[] = "...";
    SCOPED(buf) visible = {0};
    text_put_visible(&visible, text);
    if (cut && count_characters(buf_text(&visible)) > width)
        shorten_name(&visible, width);
    const char *whole = buf_text(&visible);
    size_t length = count_characters(whole);
    if (cut && length > width && width > strlen(dots)) {
        size_t head = (width - strlen(dots)) / 2;
        size_t tail = width - strlen(dots) - head;
        buf_put(out, whole, (size_t)(skip_characters(whole, head) - whole));
        buf_printf(out, "%s%s", dots, skip_characters(whole, length - tail));
    } else {
        buf_printf(out, "%s%*s", whole, (int)(width - MIN(width, length)), "");
    }
}

void text_put_within(struct buf *out, const char *text, size_t width)
{
    text_put_column(out, text, MIN(width, text_width(text)), width > 0);
}

void text_put_wrapped(struct buf *out, const char *text, size_t indent)
{
    size_t column = 0;
    while (*text) {
        size_t gap = strspn(text, " ");
        size_t size = strcspn(text + gap, " \n");
        size_t width = 0;
        for (size_t i = 0; i < size; i++)
            width += ((uint8_t)text[gap + i] & 0xc0) != 0x80; /* not a continuation byte */
        if (column > indent && size > 0 && column + gap + width > LINE_WIDTH) {
            buf_printf(out, "\n%*s", (int)indent, "");
            column = indent;
            text += gap;
            gap = 0;
        }
        buf_printf(out, "%.*s", (int)(gap + size), text);
        column += gap + width;
        text += gap + size;
        if (*text == '\n') {
            buf_put_u8(out, (uint8_t)*text++);
            column = 0;
        }
    }
}

struct duration_text duration_text(uint64_t ns)
{
    struct duration_text out;
    if (ns >= NS_PER_S)
        snprintf(out.text, sizeof out.text, "%.2f s", (double)ns / NS_PER_S);
    else
        snprintf(out.text, sizeof out.text, "%.1f ms", (double)ns / NS_PER_MS);
    return out;
}

void text_put_duration(struct buf *out, uint64_t ns)
{
    buf_put_text(out, duration_text(ns).text);
}

void text_put_time(struct buf *out, uint64_t unix_ms)
{
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm utc;
    char text[64];
    if (gmtime_r(&seconds, &utc) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc) > 0)
        buf_printf(out, "%s.%03uZ", text, (unsigned)(unix_ms % 1000));
}

static struct winsize terminal_size(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){0};
}

size_t text_terminal_width(void)
{
    return terminal_size().ws_col;
}

size_t text_terminal_height(void)
{
    return terminal_size().ws_row;
}

bool text_matches(const char *text, const char *glob, bool ignores_case)
{
    SCOPED(buf) pattern = {0};
    for (; *glob; glob++)
        buf_printf(&pattern, strchr("?[\\", *glob) ? "\\%c" : "%c", *glob);
    return fnmatch(buf_text(&pattern), text, ignores_case ? FNM_CASEFOLD : 0) == 0;
}

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+,:@%="

void text_put_shell_word(struct buf *out, const char *word)
{
    if (word[strspn(word, SHELL_SAFE)] == '\0') {
        buf_put_text(out, word);
        return;
    }
    buf_put_u8(out, '\'');
    for (; *word; word++)
        buf_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    buf_put_u8(out, '\'');
}
