/* A core file, and the library that stands in for its pages. */
#include "cli/dump/core.h"
#include "cli/dump/library_image.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(core) core = {0};
    struct error error;
    uint8_t bytes[64];
    if (core_parse(&core, cursor_over(data, size), &error))
        VEC_FOREACH (range, &core.ranges)
            core.target.memory.read(&core, range->start + range->size - 8, bytes, sizeof bytes);
    free((void *)library_image_load(cursor_over(data, size), 0).bytes);
    return 0;
}
