/* How to get from a frame to its caller's. The CFA is the caller's stack pointer. */
#pragma once

#include <stdint.h>

enum rule_kind {
    RULE_NONE,
    RULE_SP,   /* CFA = stack pointer + cfa_offset */
    RULE_FP,   /* CFA = frame pointer + cfa_offset */
    RULE_ROOT, /* there is no caller */
};

/* The return address is in the word below the CFA. */
struct frame_rule {
    int32_t cfa_offset;
    int32_t fp_offset; /* the caller's frame pointer is at CFA + this; 0: still in its register */
    uint8_t kind;      /* enum rule_kind */
};
