#include "lib/nettrace/metadata.h"

#include <errno.h>

#include "lib/base/ascii.h"
#include "lib/base/utf16.h"
#include "lib/base/vec.h"
#include "lib/nettrace/fields.h"
#include "lib/nettrace/limits.h"
#include "lib/nettrace/version6.h"

enum {
    TAG_OPCODE = 1,
    TAG_FIELDS_V2 = 2,
    SMALLEST_FIELD_BYTES = 6, /* a type code and an empty name */
};

struct owned_type {
    struct nettrace_type type;
    VEC(void *) allocations;
};

struct parser {
    struct owned_type *owner;
    bool second_form; /* a field has a size, its name comes first, and it may be an array */
    uint32_t fields_left;
    bool out_of_memory;
};

static void *own(struct parser *parser, void *allocation)
{
    if (allocation && VEC_PUSH(&parser->owner->allocations, allocation))
        return allocation;
    free(allocation);
    parser->out_of_memory = true;
    return NULL;
}

static const char *read_name(struct parser *parser, struct cursor *cursor)
{
    SCOPED(buf) text = {0};
    utf16_read(cursor, &text);
    return own(parser, text.failed ? NULL : strdup(buf_text(&text)));
}

static struct nettrace_field *add_children(struct parser *parser, struct nettrace_field *parent,
                                           uint32_t count)
{
    if (count > parser->fields_left)
        return NULL;
    parser->fields_left -= count;
    struct nettrace_field *children = own(parser, calloc(count, sizeof *children));
    parent->children = children;
    parent->child_count = count;
    return children;
}

static bool read_children(struct parser *parser, struct cursor *cursor,
                          struct nettrace_field *parent, uint32_t depth);

static bool read_kind(struct parser *parser, struct cursor *cursor, struct nettrace_field *field,
                      uint32_t depth)
{
    uint32_t code = cursor_u32(cursor);
    if (depth > NETTRACE_MAX_NESTING || code > NETTRACE_ARRAY)
        return false;
    field->kind = (enum nettrace_kind)code;
    if (code == NETTRACE_OBJECT)
        return read_children(parser, cursor, field, depth + 1);
    if (code == NETTRACE_ARRAY) {
        struct nettrace_field *element =
            parser->second_form ? add_children(parser, field, 1) : NULL;
        return element && read_kind(parser, cursor, element, depth + 1);
    }
    return code >= NETTRACE_BOOL;
}

static bool read_field(struct parser *parser, struct cursor *cursor, struct nettrace_field *field,
                       uint32_t depth)
{
    if (!parser->second_form) {
        if (!read_kind(parser, cursor, field, depth))
            return false;
        field->name = read_name(parser, cursor);
        return field->name && !cursor->failed;
    }
    /* The size counts its own four bytes. */
    struct cursor own_bytes = cursor_split(cursor, cursor_u32(cursor) - 4U);
    field->name = read_name(parser, &own_bytes);
    return field->name && read_kind(parser, &own_bytes, field, depth) && !own_bytes.failed;
}

static bool read_children(struct parser *parser, struct cursor *cursor,
                          struct nettrace_field *parent, uint32_t depth)
{
    uint32_t count = cursor_u32(cursor);
    if (count == 0 || count > cursor->left / SMALLEST_FIELD_BYTES)
        return count == 0 && !cursor->failed;
    struct nettrace_field *children = add_children(parser, parent, count);
    for (uint32_t i = 0; children && i < count; i++) {
        if (!read_field(parser, cursor, &children[i], depth))
            return false;
    }
    return children != NULL;
}

static void set_fields(struct nettrace_type *type, const struct nettrace_field *root,
                       bool is_event_sources)
{
    type->fields = root->children;
    type->field_count = root->child_count;
    /* The Universal providers' events, and our own, may have more than their description. */
    if (root->child_count > 0 && is_event_sources && type->provider &&
        !has_prefix(type->provider, "Universal.") && strcmp(type->provider, "Selftrace") != 0)
        ((struct nettrace_field *)root->children)->is_event_sources = true;
}

static bool read_fields(struct parser *parser, struct cursor *cursor)
{
    struct nettrace_field root = {0};
    if (!read_children(parser, cursor, &root, 1))
        return false;
    set_fields(&parser->owner->type, &root, true);
    return true;
}

static void read_tags(struct parser *parser, struct cursor *cursor)
{
    parser->second_form = true;
    while (cursor->left > 0) {
        uint32_t size = cursor_u32(cursor);
        uint8_t tag = cursor_u8(cursor);
        struct cursor content = cursor_split(cursor, size);
        if (tag == TAG_OPCODE)
            parser->owner->type.opcode = cursor_u8(&content);
        else if (tag == TAG_FIELDS_V2)
            read_fields(parser, &content);
    }
}

static bool parse_definition(struct parser *parser, struct cursor cursor)
{
    struct nettrace_type *type = &parser->owner->type;
    type->provider = read_name(parser, &cursor);
    type->event_id = cursor_u32(&cursor);
    type->name = read_name(parser, &cursor);
    type->keywords = cursor_u64(&cursor);
    type->version = cursor_u32(&cursor);
    type->level = cursor_u32(&cursor);
    if (cursor.failed)
        return false;
    if (read_fields(parser, &cursor))
        read_tags(parser, &cursor);
    return true;
}

static const char *read_row_name(struct parser *parser, struct cursor *cursor)
{
    struct cursor text = nettrace6_string(cursor);
    return own(parser, text.left > 0 ? strndup((const char *)text.at, text.left) : strdup(""));
}

static bool read_row_fields(struct parser *parser, struct cursor *cursor,
                            struct nettrace_field *parent, uint32_t depth);

static bool read_row_kind(struct parser *parser, struct cursor *cursor,
                          struct nettrace_field *field, uint32_t depth)
{
    uint8_t code = cursor_u8(cursor);
    if (depth > NETTRACE_MAX_NESTING || code > NETTRACE_BOOL8)
        return false;
    field->kind = (enum nettrace_kind)code;
    if (code == NETTRACE_OBJECT)
        return read_row_fields(parser, cursor, field, depth + 1);
    if (code != NETTRACE_ARRAY && code != NETTRACE_FIXED_ARRAY && code != NETTRACE_RELATIVE_ARRAY &&
        code != NETTRACE_PLACED_ARRAY)
        return code >= NETTRACE_BOOL;
    struct nettrace_field *element = add_children(parser, field, 1);
    if (!element || !read_row_kind(parser, cursor, element, depth + 1))
        return false;
    if (code == NETTRACE_FIXED_ARRAY)
        field->element_count = cursor_u16(cursor);
    if (code == NETTRACE_ARRAY && element->kind == NETTRACE_UTF8_CHAR)
        *field = (struct nettrace_field){.name = field->name, .kind = NETTRACE_UTF8};
    return true;
}

/* Each field has a size, so the cursor ends up after them even if one is not understood. */
static bool read_row_fields(struct parser *parser, struct cursor *cursor,
                            struct nettrace_field *parent, uint32_t depth)
{
    uint16_t count = cursor_u16(cursor);
    struct nettrace_field *children =
        count > 0 && count <= cursor->left ? add_children(parser, parent, count) : NULL;
    bool ok = count == 0 || children;
    for (uint16_t i = 0; i < count && !cursor->failed; i++) {
        struct cursor own_bytes = cursor_split(cursor, cursor_u16(cursor));
        ok = ok && (children[i].name = read_row_name(parser, &own_bytes)) &&
             read_row_kind(parser, &own_bytes, &children[i], depth) && !own_bytes.failed;
    }
    return ok && !cursor->failed;
}

static void read_row_entries(struct nettrace_type *type, struct cursor entries)
{
    while (entries.left > 0) {
        uint8_t kind = cursor_u8(&entries);
        if (kind == NETTRACE6_TYPE_OPCODE)
            type->opcode = cursor_u8(&entries);
        else if (kind == NETTRACE6_TYPE_KEYWORDS)
            type->keywords = cursor_u64(&entries);
        else if (kind == NETTRACE6_TYPE_LEVEL)
            type->level = cursor_u8(&entries);
        else if (kind == NETTRACE6_TYPE_VERSION)
            type->version = cursor_u8(&entries);
        else if (kind == NETTRACE6_TYPE_PROVIDER_GUID)
            cursor_take(&entries, 16);
        else if (kind >= NETTRACE6_TYPE_MESSAGE && kind <= NETTRACE6_TYPE_PAIR)
            nettrace6_string(&entries);
        else
            return;
        if (kind == NETTRACE6_TYPE_PAIR)
            nettrace6_string(&entries);
    }
}

static bool parse_row(struct parser *parser, struct cursor cursor)
{
    struct nettrace_type *type = &parser->owner->type;
    type->provider = read_row_name(parser, &cursor);
    type->event_id = (uint32_t)cursor_varuint(&cursor);
    type->name = read_row_name(parser, &cursor);
    if (cursor.failed)
        return false;
    struct nettrace_field root = {0};
    bool described = read_row_fields(parser, &cursor, &root, 1);
    read_row_entries(type, cursor_split(&cursor, cursor_u16(&cursor)));
    /* collect-linux gives no level, and its descriptions end at the first type that it lacks. */
    if (described)
        set_fields(type, &root, type->level > 0);
    return true;
}

static struct nettrace_type *make_type(bool (*parse)(struct parser *, struct cursor),
                                       const uint8_t *definition, size_t size, struct error *error)
{
    struct owned_type *owner = calloc(1, sizeof *owner);
    struct parser parser = {.owner = owner, .fields_left = NETTRACE_MAX_FIELDS};
    bool whole = !owner || parse(&parser, cursor_over(definition, size));
    uint8_t *copy = owner && whole ? own(&parser, malloc(size)) : NULL;
    if (copy && !parser.out_of_memory) {
        owner->type.definition = memcpy(copy, definition, size);
        owner->type.definition_size = size;
        return &owner->type;
    }
    if (whole)
        error_set_system(error, ENOMEM, "cannot keep an event type");
    else
        error_set(error, "the definition of an event type is cut short");
    if (owner)
        nettrace_type_free(&owner->type);
    return NULL;
}

struct nettrace_type *nettrace_type_parse(const uint8_t *definition, size_t size,
                                          struct error *error)
{
    return make_type(parse_definition, definition, size, error);
}

struct nettrace_type *nettrace_type_parse_row(const uint8_t *row, size_t size, struct error *error)
{
    return make_type(parse_row, row, size, error);
}

void nettrace_type_free(struct nettrace_type *type)
{
    struct owned_type *owner = CONTAINER_OF(type, struct owned_type, type);
    VEC_FOREACH (allocation, &owner->allocations)
        free(*allocation);
    VEC_RELEASE(&owner->allocations);
    free(owner);
}
