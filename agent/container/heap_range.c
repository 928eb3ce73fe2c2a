#include "agent/container/heap_range.h"

#include <stdlib.h>
#include <string.h>

#define SMALLEST_REGION (UINT64_C(1) << 20)
/* glibc's arenas have the same shape, and are of this size. */
#define MALLOC_ARENA (UINT64_C(64) << 20)

void heap_range_take_line(struct heap_range *range, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
    bool is_anonymous = !strpbrk(rest, "/[");
    bool is_reserved = is_anonymous && strncmp(rest, " ---p", 5) == 0;
    bool is_region = is_anonymous && strncmp(rest, " rw-p", 5) == 0 && start % SMALLEST_REGION == 0;
    range->has_segments |= !is_anonymous && strstr(rest, "/libclrgc.so");
    if (end <= start || start != range->run_end || !(is_reserved || is_region))
        range->run_start = 0;
    range->run_end = end;
    if (is_region && range->run_start == 0)
        range->run_start = start;
    if (is_reserved && range->run_start != 0 && range->run_start < start &&
        end - start > MALLOC_ARENA && end - start > range->reserved) {
        range->reserved = end - start;
        range->start = range->run_start;
        range->end = start;
    }
}
