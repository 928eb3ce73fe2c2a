/*
 * Goes through the frames on the caller's own stack, with their registers. Where it has no rule it
 * follows the frame pointer, so it can be wrong. Async-signal-safe, in a read section.
 */
#pragma once

#include "agent/unwind/shape_cache.h"
#include "agent/unwind/walker.h"
#include "lib/base/macros.h"

struct frame_cursor {
    struct walker walker;
    struct stack_piece stack;
    uint64_t frames[2];
    bool is_at_leaf;
};

/* False where the registers are on another stack. */
static inline bool frame_cursor_init(struct frame_cursor *cursor, const ucontext_t *context,
                                     struct stack_bounds bounds)
{
    cursor->walker.stack = (struct stack_view){.pieces = &cursor->stack, .count = 1};
    cursor->walker.frames = cursor->frames;
    cursor->walker.capacity = COUNT_OF(cursor->frames);
    registers_init(&cursor->walker.registers, context);
    uintptr_t sp = cursor->walker.registers.value[REGISTER_SP];
    cursor->stack = (struct stack_piece){.low = sp, .size = bounds.high - sp, .place = sp};
    cursor->is_at_leaf = true;
    return sp >= bounds.low && sp < bounds.high && cursor->stack.size >= sizeof sp;
}

static inline bool frame_cursor_next(struct frame_cursor *cursor)
{
    struct registers *registers = &cursor->walker.registers;
    uint64_t address = registers_address(registers);
    struct step step = rule_table_find(rule_cache, rule_key(address, registers->interrupted));
    if (step.kind == STEP_UNKNOWN)
        step = shape_cache_step(address, registers->interrupted, cursor->is_at_leaf);
    if (step.kind == STEP_UNKNOWN)
        step = step_from_rule(
            &(struct frame_rule){FRAME_RECORD, -FRAME_RECORD, -FRAME_RECORD / 2, RULE_FP});
    cursor->is_at_leaf = false;
    cursor->walker.count = 1;
    return walker_advance(&cursor->walker, step) == WALK_DEFERRED;
}
