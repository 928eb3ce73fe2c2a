#include "cli/trace/text.h"

#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/utf16.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Controls, line separators, and the marks that reorder a line. */
static bool steers_a_terminal(uint32_t point)
{
    return point < ' ' || (point >= 0x7f && point <= 0x9f) || point == 0x061c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

void text_put_visible(struct buf *out, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t point = utf8_next(&text);
        if (point == '\n')
            buf_put_text(out, "\\n");
        else if (steers_a_terminal(point))
            buf_printf(out, "\\u%04x", point);
        else if (point == REPLACEMENT_CHARACTER)
            buf_put_text(out, "\ufffd");
        else
            buf_put(out, start, (size_t)(text - start));
    }
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; count++)
        utf8_next(&text);
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (count-- > 0)
        utf8_next(&text);
    return text;
}

size_t text_width(const char *text)
{
    struct buf visible = {0};
    text_put_visible(&visible, text);
    size_t width = count_characters(buf_text(&visible));
    buf_release(&visible);
    return width;
}

/* A name is cut in the middle, which keeps its module and its method. */
void text_put_column(struct buf *out, const char *text, size_t width, bool cut)
{
    static const char dots[] = "...";
    struct buf visible = {0};
    text_put_visible(&visible, text);
    const char *whole = buf_text(&visible);
    size_t length = count_characters(whole);
    if (cut && length > width && width > strlen(dots)) {
        size_t head = (width - strlen(dots)) / 3;
        size_t tail = width - strlen(dots) - head;
        buf_put(out, whole, (size_t)(skip_characters(whole, head) - whole));
        buf_printf(out, "%s%s", dots, skip_characters(whole, length - tail));
    } else {
        buf_printf(out, "%s%*s", whole, (int)(width - MIN(width, length)), "");
    }
    out->failed |= visible.failed;
    buf_release(&visible);
}

void text_put_duration(struct buf *out, uint64_t ns)
{
    if (ns >= NS_PER_S)
        buf_printf(out, "%.2f s", (double)ns / NS_PER_S);
    else
        buf_printf(out, "%.1f ms", (double)ns / NS_PER_MS);
}

void text_put_time(struct buf *out, uint64_t unix_ms)
{
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm utc;
    char text[64];
    if (gmtime_r(&seconds, &utc) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc) > 0)
        buf_printf(out, "%s.%03uZ", text, (unsigned)(unix_ms % 1000));
}
