/* How to get from a frame to its caller's. The CFA is the caller's stack pointer. */
#pragma once

#include <stdint.h>

enum rule_kind {
    RULE_NONE,
    RULE_SP,    /* CFA = stack pointer + cfa_offset */
    RULE_FP,    /* CFA = frame pointer + cfa_offset */
    RULE_CHAIN, /* all that is known is the frame record at the frame pointer; only on arm64 */
    RULE_ROOT,  /* there is no caller */
};

struct frame_rule {
    int32_t cfa_offset;
    int32_t fp_offset; /* the caller's frame pointer is at CFA + this; 0: still in its register */
    int32_t return_offset; /* likewise; on x86-64 it is always the word below the CFA */
    uint8_t kind;          /* enum rule_kind */
};
