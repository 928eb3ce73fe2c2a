#include "lib/base/utf16.h"

enum {
    REPLACEMENT = 0xfffd,
    HIGH_HALF = 0xd800,
    LOW_HALF = 0xdc00,
    HALF_MASK = 0xfc00
};

static bool is_surrogate(uint32_t point)
{
    return point >= HIGH_HALF && point <= 0xdfff;
}

static void put_utf8(struct buf *out, uint32_t point)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    buf_put_u8(out, (uint8_t)(lead[more] | point >> (6 * more)));
    while (more-- > 0)
        buf_put_u8(out, (uint8_t)(0x80 | ((point >> (6 * more)) & 0x3f)));
}

void utf16_decode(struct buf *out, const void *bytes, size_t units)
{
    struct cursor text = cursor_over(bytes, units * 2);
    while (text.left > 0) {
        uint32_t point = cursor_u16(&text);
        if ((point & HALF_MASK) == HIGH_HALF) {
            struct cursor ahead = text;
            uint32_t low = cursor_u16(&ahead);
            if ((low & HALF_MASK) == LOW_HALF) {
                point = 0x10000 + ((point - HIGH_HALF) << 10) + (low - LOW_HALF);
                text = ahead;
            }
        }
        put_utf8(out, is_surrogate(point) ? REPLACEMENT : point);
    }
}

void utf16_read(struct cursor *cursor, struct buf *out)
{
    const uint8_t *start = cursor->at;
    size_t units = 0;
    while (cursor_u16(cursor) != 0)
        units++;
    if (out && !cursor->failed)
        utf16_decode(out, start, units);
}

uint32_t utf8_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return REPLACEMENT;

    unsigned more = bytes[0] < 0xe0 ? 1 : bytes[0] < 0xf0 ? 2 : 3;
    uint32_t point = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    if (point < smallest[more] || point > 0x10ffff || is_surrogate(point))
        return REPLACEMENT;
    *text += more;
    return point;
}

void utf16_write(struct buf *out, const char *text)
{
    while (*text) {
        uint32_t point = utf8_next(&text);
        if (point >= 0x10000) {
            buf_put_u16(out, (uint16_t)(HIGH_HALF + ((point - 0x10000) >> 10)));
            point = LOW_HALF + (point & 0x3ff);
        }
        buf_put_u16(out, (uint16_t)point);
    }
    buf_put_u16(out, 0);
}
