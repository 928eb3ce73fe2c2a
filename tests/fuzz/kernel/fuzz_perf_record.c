#include <stdlib.h>

#include "agent/kernel/perf_record.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_record record;
    if (perf_record_parse(cursor_over(data, size), 7, &record) != PERF_SAMPLED)
        return 0;
    if (record.kernel_frame_count > PERF_MAX_KERNEL_FRAMES ||
        (record.stack_size > 0 &&
         (record.stack < data || record.stack_size > (size_t)(data + size - record.stack))))
        abort();
    return 0;
}
