/* A rule on heap snapshots is refused with a message, or bounds bytes or a count. */
#include "cli/diff/heap_diff.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    struct heap_diff diff = {0};
    struct error error = {0};
    buf_put(&text, data, size);
    if (heap_diff_add_rule(&diff, buf_text(&text), &error)
            ? diff.gates.items[0].rule.measure > HEAP_MEASURE_COUNT
            : !error.message[0])
        abort();
    heap_diff_release(&diff);
    buf_release(&text);
    return 0;
}
