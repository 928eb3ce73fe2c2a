/*
 * inih finds the sections, keys and comment lines. Its line buffer has 200 bytes unless a
 * distribution patches in an option, and it knows no quotes, so it is given each line only up to
 * the `=`, and the value is taken from the text itself.
 */
#include "config/ini.h"

#include <ini.h>

#include "lib/base/utf16.h"

/* inih cuts longer names without a word. */
#define LONGEST_SECTION 49
#define NO_BREAK_FAULT "the line holds a no-break space (U+00A0); type a plain one"

struct feed {
    struct ini *ini;
    struct span rest;
    struct span value; /* of the line that inih is parsing */
    unsigned line;
    unsigned section_line;
    size_t indent;     /* of the last key */
    size_t value_size; /* so far */
    bool continues;    /* the last value ended with a comma */
    const char *fault;
};

static bool is_comment_mark(char c)
{
    return c == ';' || c == '#';
}

static struct span take_line(struct span *rest)
{
    struct span line = {rest->at, strcspn(rest->at, "\r\n")};
    const char *end = line.at + line.size;
    size_t ending = end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0';
    *rest = span_after(*rest, line.size + ending);
    return line;
}

/* Whether nothing but a comment follows, which needs a blank before it. */
static bool ends_here(struct span rest)
{
    size_t blanks = 0;
    while (blanks < rest.size && is_blank(rest.at[blanks]))
        blanks++;
    return blanks == rest.size || (blanks > 0 && is_comment_mark(rest.at[blanks]));
}

/* Takes the quotes and the comment off `*value`. Returns the fault, or NULL. */
static const char *cut_value(struct span *value, struct span *comment)
{
    struct span text = span_trim(*value);
    *comment = (struct span){text.at, 0};
    if (starts_with_curly_quote(text))
        return "the value is in curly quotation marks; use straight ones, or none";
    if (text.size > 0 && (text.at[0] == '"' || text.at[0] == '\'')) {
        for (size_t i = 1; i < text.size; i++) {
            if (text.at[i] == text.at[0] && ends_here(span_after(text, i + 1))) {
                *value = (struct span){text.at + 1, i - 1};
                return NULL;
            }
        }
        return "the quotation mark that opens the value does not close at its end";
    }
    size_t size = 0;
    for (bool quoted = false; size < text.size; size++) {
        quoted ^= text.at[size] == '"';
        if (!quoted && strncmp(text.at + size, NO_BREAK_SPACE, 2) == 0)
            return NO_BREAK_FAULT;
        if (!quoted && is_comment_mark(text.at[size]) && (size == 0 || is_blank(text.at[size - 1])))
            break;
    }
    *value = span_trim((struct span){text.at, size});
    *comment = span_after(text, size);
    return NULL;
}

static bool is_assignment(struct span comment)
{
    if (comment.size == 0 || comment.at[0] != ';')
        return false;
    comment = span_trim(span_after(comment, 1));
    const char *equals = memchr(comment.at, '=', comment.size);
    return equals && equals > comment.at &&
           !span_has_any((struct span){comment.at, (size_t)(equals - comment.at)}, " \t");
}

/* Adds to the value of the last entry. */
static void add_value(struct feed *feed, struct span value)
{
    struct ini_entry *entry = &feed->ini->entries.items[feed->ini->entries.count - 1];
    struct span comment;
    feed->fault = cut_value(&value, &comment);
    if (feed->fault)
        return;
    buf_put(&entry->value, value.at, value.size);
    buf_text(&entry->value);
    entry->comment_is_assignment |= is_assignment(comment);
    feed->continues = value.size > 0 && value.at[value.size - 1] == ',';
    feed->value_size += value.size;
    if (feed->value_size > INI_VALUES_LIMIT)
        feed->fault = "the file's values are over the limit of 128K together";
    else if (entry->value.failed)
        feed->fault = "out of memory";
}

/* The part of a line that inih needs to see. */
static struct span head_of(struct feed *feed, struct span line)
{
    bool is_section = line.at[0] == '[';
    size_t size = 0;
    while (size < line.size && !strchr(is_section ? "]" : "=:", line.at[size]))
        size++;
    if (memmem(line.at, size, NO_BREAK_SPACE, 2))
        feed->fault = NO_BREAK_FAULT;
    else if (is_section && size == line.size)
        feed->fault = "the section's name has no closing ']'";
    else if (size == line.size)
        feed->fault = "expected 'key = value', '[section]', or a comment that starts with ; or #";
    if (feed->fault)
        return line;

    feed->value = span_trim(span_after(line, size + 1));
    if (is_section && size - 1 > LONGEST_SECTION)
        feed->fault = "the section's name is over the limit of 49 bytes";
    else if (is_section && feed->value.size > 0 && !is_comment_mark(feed->value.at[0]))
        feed->fault = "text follows the section's name; put it on a line of its own";
    if (is_section)
        feed->section_line = feed->line;
    return (struct span){line.at, size + 1};
}

static char *next_line(char *out, int room, void *context)
{
    struct feed *feed = context;
    if (feed->fault || feed->rest.size == 0)
        return NULL;
    feed->line++;
    struct span whole = take_line(&feed->rest), line = span_trim(whole);
    size_t indent = (size_t)(line.at - whole.at);
    out[0] = '\0';
    if (line.size == 0 || is_comment_mark(line.at[0]))
        return out;
    if (feed->continues && indent > feed->indent) {
        add_value(feed, line);
        return out;
    }
    feed->continues = false;
    feed->indent = indent;
    struct span head = head_of(feed, line);
    if (!feed->fault && head.size + 3 > (size_t)room)
        feed->fault = "the key's name is too long";
    else if (!feed->fault && is_control(head.at[0])) /* inih could take it for an indent */
        feed->fault = "the line starts with a control character";
    if (feed->fault)
        return NULL;
    memcpy(out, head.at, head.size);
    out[head.size] = '\0';
    return out;
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
    (void)value;
    struct feed *feed = context;
    struct ini_entry entry = {.section = strdup(section),
                              .key = strdup(key),
                              .line = feed->line,
                              .section_line = feed->section_line};
    if (feed->ini->entries.count == INI_KEY_LIMIT) {
        feed->fault = "the file is over the limit of 1000 keys";
    } else if (!entry.section || !entry.key || !VEC_PUSH(&feed->ini->entries, entry)) {
        feed->fault = "out of memory";
    } else {
        add_value(feed, feed->value);
        return 1;
    }
    free(entry.section);
    free(entry.key);
    return 1;
}

static void decode(const uint8_t *bytes, size_t size, struct buf *text)
{
    if (size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe) {
        utf16_decode(text, bytes + 2, size / 2 - 1);
    } else if (size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff) {
        struct buf swapped = {0};
        for (size_t i = 2; i + 1 < size; i += 2)
            buf_put_u16(&swapped, (uint16_t)(bytes[i] << 8 | bytes[i + 1]));
        utf16_decode(text, swapped.data, swapped.size / 2);
        text->failed |= swapped.failed;
        buf_release(&swapped);
    } else if (size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        buf_put(text, bytes + 3, size - 3);
    } else {
        buf_put(text, bytes, size);
    }
}

static bool parse(struct ini *ini, struct buf *text, const char *name, struct error *error)
{
    struct feed feed = {.ini = ini, .rest = span_of(buf_text(text))};
    if (text->failed)
        return error_set(error, "%s: out of memory", name);
    if (feed.rest.size != text->size)
        return error_set(error, "%s: the file holds NUL bytes; save it as UTF-8 text", name);
    int bad_line = ini_parse_stream(next_line, &feed, on_key, &feed);
    if (bad_line != 0)
        return error_set(error, "%s:%d: expected 'key = value' or '[section]'", name, bad_line);
    return !feed.fault || error_set(error, "%s:%u: %s", name, feed.line, feed.fault);
}

bool ini_read(struct ini *ini, const void *bytes, size_t size, const char *name,
              struct error *error)
{
    *ini = (struct ini){0};
    if (size > INI_FILE_LIMIT)
        return error_set(error, "%s is over the limit of %zu bytes", name, INI_FILE_LIMIT);
    struct buf text = {0};
    decode(bytes, size, &text);
    bool ok = parse(ini, &text, name, error);
    buf_release(&text);
    return ok;
}

void ini_release(struct ini *ini)
{
    VEC_FOREACH (entry, &ini->entries) {
        free(entry->section);
        free(entry->key);
        buf_release(&entry->value);
    }
    VEC_RELEASE(&ini->entries);
}

void ini_print_value(const char *text, struct buf *out)
{
    bool is_plain = !strpbrk(text, " \t;#\"'") && (unsigned char)text[0] < 0x80 &&
                    (!*text || text[strlen(text) - 1] != ',');
    const char *quote = is_plain ? "" : strchr(text, '"') ? "'" : "\"";
    buf_printf(out, "%s%s%s", quote, text, quote);
}
