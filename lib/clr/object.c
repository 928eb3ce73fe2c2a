#include "lib/clr/object.h"

#include "lib/base/utf16.h"

void clr_string_put(struct clr_reader *reader, uint64_t string, uint32_t limit, struct buf *out)
{
    uint32_t length = clr_object_length(reader, string);
    size_t count = MIN(length, limit);
    SCOPED(buf) units = {0};
    if (count == 0 || !clr_require(reader, buf_reserve(&units, count * sizeof(uint16_t))))
        return;
    clr_read(reader, string + CLR_STRING_UNITS, units.data, count * sizeof(uint16_t));
    if (!reader->failed)
        utf16_decode(out, units.data, count);
}
