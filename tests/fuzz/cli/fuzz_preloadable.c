#include "cli/collect/preloadable.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    preloadable_obstacle_in(data, size);
    return 0;
}
