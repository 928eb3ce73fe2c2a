/* Outside its prolog and its epilogs, a managed function has one rule. */
#pragma once

#include <stdbool.h>

#include "agent/unwind/rule.h"

enum {
    SHAPE_EPILOGS = 5
};

struct function_shape {
    uint64_t start;
    _Atomic uint32_t size; /* 0: there is none */
    struct frame_rule body;
    /* In instructions. */
    uint16_t prolog_size;
    uint16_t longest_epilog;
    uint16_t epilog_count;
    uint16_t epilogs[SHAPE_EPILOGS];
};

/* Async-signal-safe. False in a prolog or an epilog. */
static inline bool shape_rule(const struct function_shape *shape, uint64_t address,
                              bool interrupted, struct frame_rule *rule)
{
    uint64_t done = (address + !interrupted - shape->start) / 4;
    for (unsigned i = 0; i < shape->epilog_count; i++)
        if (done > shape->epilogs[i] && done - shape->epilogs[i] <= shape->longest_epilog)
            return false;
    *rule = shape->body;
    return done >= shape->prolog_size;
}
