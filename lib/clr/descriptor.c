#include "lib/clr/descriptor.h"

#define MAX_DIGITS 9

static bool is_at(const struct cursor *text, const char *characters)
{
    return text->left > 0 && *text->at != '\0' && strchr(characters, *text->at);
}

static void skip(struct cursor *text, const char *characters)
{
    while (is_at(text, characters))
        cursor_u8(text);
}

/* From after its opening quote. Returns its length. */
static size_t skip_string(struct cursor *text)
{
    size_t before = text->left;
    for (uint8_t byte; (byte = cursor_u8(text)) != '"' && !text->failed;)
        if (byte == '\\')
            cursor_u8(text);
    return before - text->left - 1;
}

struct clr_json_members clr_json_members_of(struct cursor object)
{
    skip(&object, " \t\r\n");
    size_t depth = cursor_u8(&object) == '{';
    return (struct clr_json_members){.value = object, .depth = depth};
}

bool clr_json_members_next(struct clr_json_members *members)
{
    struct cursor *text = &members->value;
    while (members->depth > 0 && !text->failed) {
        uint8_t byte = cursor_u8(text);
        members->depth += byte == '{' || byte == '[';
        members->depth -= byte == '}' || byte == ']';
        if (byte != '"')
            continue;
        const uint8_t *key = text->at;
        size_t size = skip_string(text);
        if (members->depth != 1 || text->failed)
            continue;
        members->key = cursor_over(key, size);
        skip(text, " \t\r\n");
        if (is_at(text, ":") && cursor_u8(text))
            return true;
    }
    return false;
}

struct cursor clr_descriptor_member(struct cursor object, const char *name)
{
    for (struct clr_json_members each = clr_json_members_of(object);
         clr_json_members_next(&each);) {
        if (cursor_equals(each.key, name))
            return each.value;
    }
    return (struct cursor){.failed = true};
}

struct cursor clr_descriptor_text(struct cursor value)
{
    skip(&value, " \t\r\n");
    bool is_text = cursor_u8(&value) == '"';
    const uint8_t *start = value.at;
    size_t size = is_text ? skip_string(&value) : 0;
    return cursor_over(start, value.failed ? 0 : size);
}

bool clr_descriptor_number(struct cursor value, uint32_t *number)
{
    skip(&value, " \t\r\n[");
    unsigned digits = 0;
    uint32_t sum = 0;
    for (; is_at(&value, "0123456789") && digits < MAX_DIGITS; digits++)
        sum = sum * 10 + (uint32_t)(cursor_u8(&value) - '0');
    if (digits == 0 || !is_at(&value, " \t\r\n,]}"))
        return false;
    *number = sum;
    return true;
}
