/* As a process's mappings, and as a runtime's refusal, which must come out as one line. */
#include <stdlib.h>

#include "lib/dump/estimate.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    buf_put(&text, data, size);
    dump_estimate_maps(buf_text(&text), (enum dump_type)(size % DUMP_TYPE_COUNT));
    buf_clear(&text);
    dump_refusal_read(cursor_over(data, size), &text);
    if (strchr(buf_text(&text), '\n'))
        abort();
    buf_release(&text);
    return 0;
}
