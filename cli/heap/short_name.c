#include "cli/heap/short_name.h"

#include "lib/base/ascii.h"

#define MAX_DEPTH 64

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static const char *put_type(const char *at, unsigned depth, struct buf *out)
{
    SCOPED(buf) name = {0}, arguments = {0}, ranks = {0};
    for (char before = '+'; *at && (depth == 0 || !strchr(",>", *at)); before = at[-1]) {
        if (*at == '<' && (before == '+' || before == '.' || depth == MAX_DEPTH)) {
            /* The compiler's own, as in "<Main>d__1" and "<<Main>b__0>d". */
            size_t open = 0;
            do {
                open = open + (*at == '<') - (*at == '>');
                buf_put_u8(&name, (uint8_t)*at++);
            } while (*at && open > 0);
        } else if (*at == '<') {
            do {
                buf_put_u8(&arguments, arguments.size ? ',' : '<');
                at = put_type(at + 1, depth + 1, &arguments);
            } while (*at == ',');
            at += *at != '\0';
        } else if (has_prefix(at, "[,")) {
            size_t commas = strspn(at + 1, ",");
            buf_printf(&ranks, "<%.*s>", (int)commas, at + 1);
            at += 1 + commas + (at[1 + commas] == ']');
        } else if (*at == '+' && depth == 0) {
            buf_clear(&name);
            at++;
        } else {
            buf_put_u8(*at == '[' || ranks.size ? &ranks : &name, (uint8_t)*at);
            at++;
        }
    }
    buf_printf(out, "%s%s%s%s", buf_text(&name), buf_text(&arguments), arguments.size ? ">" : "",
               buf_text(&ranks));
    return at;
}

char *heap_short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    if (has_prefix(name, HEAP_STATIC_PREFIX) && dot)
        return text_format(HEAP_STATIC_PREFIX "%s", dot + 1);
    struct buf out = {0};
    if (*name == '[')
        buf_put_text(&out, name);
    else
        put_type(name, 0, &out);
    return buf_take_text(&out);
}

static bool has_full_names(const struct heap_census *census)
{
    VEC_FOREACH (kind, &census->kinds)
        if (kind->own.count > 0 && kind->name[strcspn(kind->name, "+<")] == '+')
            return true;
    return false;
}

void heap_names_align(struct heap_census *one, struct heap_census *other)
{
    struct heap_census *full = has_full_names(one) ? one : other;
    if (has_full_names(one) == has_full_names(other))
        return;
    VEC_FOREACH (kind, &full->kinds) {
        char *name = heap_short_name(kind->name);
        free(kind->name);
        kind->name = name;
    }
}
