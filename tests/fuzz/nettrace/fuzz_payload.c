/* The input is a u16 size, an event type's definition of that size, and a payload. */
#include <stdlib.h>

#include "lib/nettrace/fields.h"
#include "lib/nettrace/limits.h"
#include "lib/nettrace/metadata.h"
#include "tests/fuzz/fuzz.h"

static void visit(void *context, const struct nettrace_value *value)
{
    unsigned *depth = context;
    *depth +=
        value->shape == NETTRACE_VALUE_OBJECT_BEGIN || value->shape == NETTRACE_VALUE_ARRAY_BEGIN;
    *depth -= value->shape == NETTRACE_VALUE_OBJECT_END || value->shape == NETTRACE_VALUE_ARRAY_END;
    if (*depth > NETTRACE_MAX_NESTING || (value->shape == NETTRACE_VALUE_TEXT && !value->text))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    struct cursor definition = cursor_split(&input, cursor_u16(&input));
    struct error error;
    struct nettrace_type *type = nettrace_type_parse(definition.at, definition.left, &error);
    if (!type)
        return 0;
    unsigned depth = 0;
    struct nettrace_visitor visitor = {visit, &depth, sizeof(uint64_t), {0}};
    nettrace_fields_decode(type->fields, type->field_count, &input, &visitor);
    if (depth != 0)
        abort();
    buf_release(&visitor.text);
    nettrace_type_free(type);
    return 0;
}
