#include "cli/analyses/templates.h"

#include "config/words.h"
#include "lib/base/vec.h"

#define ANY_ID "{id}"
/* Fewer are part of a name, as in `oauth2` and `sha256`. */
#define DIGITS_OF_AN_ID 4

static const char *path_of(const char *url)
{
    const char *host = strstr(url, "://");
    host = host && host < url + strcspn(url, "/") ? host + strlen("://") : url;
    return host + strcspn(host, "/?");
}

static bool looks_like_id(const char *segment, size_t size)
{
    size_t digits = 0;
    for (size_t i = 0; i < size; i++)
        digits += is_digit(segment[i]);
    return size > 0 && (digits == size || digits >= DIGITS_OF_AN_ID || memchr(segment, '@', size));
}

void template_of_url(struct buf *out, const char *url)
{
    const char *at = path_of(url);
    buf_put(out, url, (size_t)(at - url));
    for (size_t size; *at == '/'; at += size) {
        size = 1 + strcspn(at + 1, "/?");
        if (looks_like_id(at + 1, size - 1))
            buf_put_text(out, "/" ANY_ID);
        else
            buf_put(out, at, size);
    }
}

bool template_without_segment(struct buf *out, const char *url, size_t segment)
{
    const char *at = path_of(url);
    for (; *at == '/' && segment > 0; segment--)
        at += 1 + strcspn(at + 1, "/");
    if (*at != '/')
        return false;
    buf_put(out, url, (size_t)(at - url));
    buf_printf(out, "/" ANY_ID "%s", at + 1 + strcspn(at + 1, "/"));
    return true;
}

struct parameter {
    struct span name, value;
    size_t offset; /* in the path; 0 where it is not there */
};

static bool is_word_character(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* These name the code that serves the route, and each value of them is a route of its own. */
static bool names_endpoint(struct span name)
{
    return word_is(name, "controller") || word_is(name, "action") || word_is(name, "page") ||
           word_is(name, "area");
}

/* The last place that is free, since words tend to come before parameters. Whole segments first. */
static size_t find_value(const char *path, const uint8_t *taken, struct span value)
{
    size_t size = strlen(path), partial = 0;
    for (size_t at = size - MIN(size, value.size); at > 0 && value.size > 0; at--) {
        char before = path[at - 1], after = path[at + value.size];
        /* As in `/order{id}`. One digit may as well be a default that is not in the path. */
        bool follows_word = value.size > 1 && is_digit(value.at[0]) && !is_digit(before);
        if ((is_word_character(before) && !follows_word) || is_word_character(after) ||
            memcmp(path + at, value.at, value.size) != 0 || memchr(taken + at, 1, value.size))
            continue;
        if (before == '/' && (after == '/' || after == '\0'))
            return at;
        partial = MAX(partial, at);
    }
    return partial;
}

static int by_offset(const void *left, const void *right)
{
    return ORDER_OF(((const struct parameter *)left)->offset,
                    ((const struct parameter *)right)->offset);
}

void template_of_routed_path(struct buf *out, const char *path, const char *values)
{
    SCOPED_VEC(struct parameter) parameters = {0};
    for (const char *at = values, *comma; *at == '[' && (comma = strstr(at, ", "));) {
        const char *value = comma + strlen(", "), *end = strstr(value, "],[");
        end = end ? end : value + strlen(value) - (*value != '\0');
        struct parameter parameter = {
            {at + 1, (size_t)(comma - at - 1)}, {value, (size_t)(end - value)}, 0};
        if (!names_endpoint(parameter.name))
            VEC_PUSH(&parameters, parameter);
        at = has_prefix(end, "],") ? end + strlen("],") : "";
    }
    size_t size = strlen(path), done = 0;
    uint8_t *taken = calloc(size + 1, 1);
    for (size_t i = parameters.count; i-- > 0;) {
        struct parameter *parameter = &parameters.items[i];
        parameter->offset = find_value(path, taken, parameter->value);
        memset(taken + parameter->offset, 1, parameter->offset ? parameter->value.size : 0);
    }
    free(taken);
    VEC_SORT(&parameters, by_offset);
    VEC_FOREACH (parameter, &parameters) {
        if (parameter->offset == 0)
            continue;
        buf_printf(out, "%.*s{%.*s}", (int)(parameter->offset - done), path + done,
                   (int)parameter->name.size, parameter->name.at);
        done = parameter->offset + parameter->value.size;
    }
    /* Routing ignores a slash at the end. */
    size -= size > MAX(done, 1) && path[size - 1] == '/';
    buf_put(out, path + done, size - done);
}

void template_of_query(struct buf *out, const char *query)
{
    for (const char *at = query; *at;) {
        size_t size = 1;
        bool is_value = *at == '\'' || is_digit(*at);
        if (*at == '\'' || *at == '"') {
            const char *end = strchr(at + 1, *at);
            size = end ? (size_t)(end - at) + 1 : strlen(at);
        } else if (is_word_character(*at) || *at == '$') {
            while (is_word_character(at[size]) || (is_value && at[size] == '.'))
                size++;
        }
        if (strchr(" \t\r\n", *at)) {
            size = strspn(at, " \t\r\n");
            buf_put(out, " ", at > query && at[size] != '\0');
        } else {
            buf_put(out, is_value ? "?" : at, is_value ? 1 : size);
        }
        at += size;
    }
}

bool templates_are_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        size_t size_a = strcspn(a, "/"), size_b = strcspn(b, "/");
        if (!(memchr(a, '{', size_a) && memchr(b, '{', size_b)) &&
            (size_a != size_b || strncasecmp(a, b, size_a) != 0))
            return false;
        a += size_a;
        b += size_b;
        if (*a == '\0' || *b == '\0')
            return *a == *b;
    }
}
