#include "lib/nettrace/definition.h"

#include "lib/base/utf16.h"

void definition_write(const struct definition *definition, struct buf *out)
{
    utf16_write(out, definition->provider);
    buf_put_u32(out, definition->event_id);
    utf16_write(out, definition->name ? definition->name : "");
    buf_put_u64(out, definition->keywords);
    buf_put_u32(out, definition->version);
    buf_put_u32(out, definition->level);

    uint32_t count = 0;
    while (definition->fields && definition->fields[count].name)
        count++;
    buf_put_u32(out, count);
    for (uint32_t i = 0; i < count; i++) {
        buf_put_u32(out, definition->fields[i].type);
        utf16_write(out, definition->fields[i].name);
    }
}
