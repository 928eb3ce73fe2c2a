/*
 * Goes through the frames of a stack, with their registers. Where it has no rule it
 * follows the frame pointer, so it can be wrong. Async-signal-safe, in a read section.
 */
#pragma once

#include "agent/unwind/saved_stack.h"
#include "agent/unwind/shape_cache.h"
#include "lib/base/macros.h"

struct frame_cursor {
    struct walker walker;
    struct stack_piece stack;
    uint64_t frames[2];
    bool is_at_leaf;
    bool has_guessed; /* in the last step: the collector has not seen that frame's code */
};

static inline void frame_cursor_start(struct frame_cursor *cursor, struct stack_view stack)
{
    cursor->walker.stack = stack;
    cursor->walker.frames = cursor->frames;
    cursor->walker.capacity = COUNT_OF(cursor->frames);
    cursor->is_at_leaf = stack.origin == 0;
}

/* The registers must be the caller's own, on a stack that ends at `high`. */
static inline void frame_cursor_init(struct frame_cursor *cursor, const ucontext_t *context,
                                     uintptr_t high)
{
    registers_init(&cursor->walker.registers, context);
    uintptr_t sp = cursor->walker.registers.value[REGISTER_SP];
    cursor->stack = (struct stack_piece){.low = sp, .size = high - sp, .place = sp};
    frame_cursor_start(cursor, (struct stack_view){.pieces = &cursor->stack, .count = 1});
}

/* Over a blocked thread's copy whose walk is finished, from its first frame that has a pointer. */
static inline void frame_cursor_init_saved(struct frame_cursor *cursor,
                                           const struct saved_stack *saved)
{
    cursor->walker.registers = saved->first_whole;
    frame_cursor_start(cursor,
                       (struct stack_view){saved->pieces, (uintptr_t)saved, saved->piece_count, 0});
}

static inline bool frame_cursor_next(struct frame_cursor *cursor)
{
    struct registers *registers = &cursor->walker.registers;
    uint64_t address = registers_address(registers);
    struct step step = rule_table_find(rule_cache, rule_key(address, registers->interrupted));
    if (step.kind == STEP_UNKNOWN)
        step = shape_cache_step(address, registers->interrupted, cursor->is_at_leaf);
    cursor->has_guessed = step.kind == STEP_UNKNOWN;
    if (cursor->has_guessed) {
        step = step_from_rule(&(struct frame_rule){.kind = RULE_CHAIN});
        if (step.kind != STEP_CALLER) /* where the record is always the top of its frame */
            step = step_from_rule(&(struct frame_rule){FRAME_RECORD, -FRAME_RECORD, 0, RULE_FP});
    }
    cursor->is_at_leaf = false;
    cursor->walker.count = 1;
    return walker_advance(&cursor->walker, step) == WALK_DEFERRED;
}
