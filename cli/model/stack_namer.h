/* Turns one process's stacks of addresses into the model's stacks of functions. */
#pragma once

#include "cli/model/logical_stack.h"
#include "cli/symbols/symbols.h"

/* Set the first two members and zero the rest. */
struct stack_namer {
    struct model *model;
    const struct symbols *symbols;
    /* By address, where time does not matter: the index of its first in `known`, and their count.
     */
    struct map addresses;
    VEC(struct location) known;
    VEC(struct location) stack;
    bool is_logical; /* may be set before the first stack is named */
    struct logical_stack logical;
    struct buf name;
};

/*
 * The model's id of these frames, which are leaf first; none give a frame that says so.
 * Sets `*by_time` if another time might give another stack.
 */
uint32_t stack_namer_name(struct stack_namer *namer, const uint64_t *frames, size_t count,
                          uint64_t time, bool *by_time);
/* Appends to `stack` the function whose name is in `name`, which is then emptied. */
struct location *stack_namer_push_named(struct stack_namer *namer, enum code_origin origin);
/* Appends to `stack` a frame that stands for no code, given as `module!name`. */
void stack_namer_push_marker(struct stack_namer *namer, const char *format, ...) PRINTF_LIKE(2, 3);
void stack_namer_release(struct stack_namer *namer);
