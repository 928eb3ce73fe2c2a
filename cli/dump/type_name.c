#include "cli/dump/type_name.h"

#include <stdlib.h>

#define MAX_DEPTH 64

static const char *put_type(const char *at, unsigned depth, struct buf *out);

/* The length of the text before the first of `ends` that no backslash escapes. */
static size_t span_to(const char *text, const char *ends)
{
    size_t length = 0;
    while (text[length] && !strchr(ends, text[length]))
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length;
}

/* `at` is on the "[" or "," before an argument. */
static bool has_argument(const char *at)
{
    return (at[0] == '[' || at[0] == ',') && at[1] == '[';
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static const char *put_arguments(const char *at, unsigned long count, unsigned depth,
                                 struct buf *out)
{
    for (unsigned long i = 0; i < count && has_argument(at) && depth < MAX_DEPTH; i++) {
        buf_put_text(out, i == 0 ? "<" : ", ");
        at = put_type(at + 2, depth + 1, out);
        at += span_to(at, "]");
        at += *at != '\0';
        if (i + 1 == count || !has_argument(at))
            buf_put_u8(out, '>');
    }
    return at;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static const char *put_type(const char *at, unsigned depth, struct buf *out)
{
    const char *end = at + span_to(at, depth ? "[,]" : "["), *rest = end;
    bool is_instance = *end == '[' && has_argument(end);
    while (at < end) {
        char *after = NULL;
        unsigned long count = *at == '`' && is_instance ? strtoul(at + 1, &after, 10) : 0;
        if (count > 0) {
            rest = put_arguments(rest, count, depth, out);
            at = after;
        } else {
            buf_put_u8(out, (uint8_t)*at++);
        }
    }
    if (is_instance) {
        rest = put_arguments(rest, (unsigned long)-1, depth, out);
        rest += *rest == ']';
    }
    while (*rest == '[' || *rest == '*' || *rest == '&') {
        size_t length = *rest == '[' ? 1 + strspn(rest + 1, ",*") : 1;
        length += *rest == '[' && rest[length] == ']';
        buf_put(out, rest, length);
        rest += length;
    }
    return rest;
}

void dac_type_name_put(const char *name, struct buf *out)
{
    put_type(name, 0, out);
}
