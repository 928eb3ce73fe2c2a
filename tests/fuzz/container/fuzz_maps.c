#include <stdlib.h>
#include <string.h>

#include "agent/container/heap_range.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct heap_range range = {0};
    for (char *rest = text; rest;)
        heap_range_take_line(&range, strsep(&rest, "\n"));
    if (range.start > range.end)
        abort();
    free(text);
    return 0;
}
