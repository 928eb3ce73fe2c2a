/* The input is unwind data and, from the same start, machine code. */
#include <stdlib.h>

#include "agent/unwind/managed_frame.h"
#include "tests/fuzz/fuzz.h"

#define MAX_CODE 96

static void check(struct frame_rule rule)
{
    if ((rule.kind != RULE_SP && rule.kind != RULE_FP) || rule.cfa_offset < 8 ||
        (rule.fp_offset != 0 && rule.fp_offset > -9))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t base = (uintptr_t)data;
    struct runtime_function function = {.end = size < MAX_CODE ? (uint32_t)size : MAX_CODE};
    for (uint32_t offset = 0; offset < function.end; offset++) {
        struct frame_rule rule;
        struct function_shape shape = {0};
        if (managed_frame_rule(base, &function, base + offset, true, &rule, &shape))
            check(rule);
        if (shape_rule(&shape, base + offset, true, &rule))
            check(rule);
        if (managed_stub_rule(base + offset, &rule))
            check(rule);
        check(managed_frame_guess(base, base + offset, true));
    }
    return 0;
}
