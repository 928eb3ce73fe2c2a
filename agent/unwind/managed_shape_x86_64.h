/*
 * The runtime describes its frames with the UNWIND_INFO of Windows on every system. That covers
 * the prolog and the body; an epilog has a fixed form, and is recognised by its instructions.
 *
 * A method that replaced its first tier on the stack lists that tier's frame as part of its own
 * prolog, at offset 0, so the same steps lead to the real caller.
 */
#pragma once

#include "agent/unwind/rule.h"
#include "lib/base/cursor.h"

enum {
    CODE_BEFORE = 7,
    CODE_AFTER = 32
};

/* All that it takes to find the rule at any address of one function. */
struct function_shape {
    uint64_t start;
    _Atomic uint32_t size; /* 0: there is none */
    uint8_t frame_register;
    uint8_t slot_count;
    uint8_t slots[42];
};

/* A copy of the code around an instruction. */
struct code_window {
    uint64_t address;
    uint8_t before[CODE_BEFORE]; /* zeros where it cannot be read */
    uint8_t after[CODE_AFTER];
    size_t after_size;
};

/* Places in a frame, in bytes above the stack pointer that the prolog has reached. -1: none. */
struct prolog_frame {
    int64_t size; /* up to the return address */
    int64_t frame_pointer;
    int64_t saved_frame_pointer;
};

#define PROLOG_FRAME_EMPTY ((struct prolog_frame){.frame_pointer = -1, .saved_frame_pointer = -1})

/* All of these are async-signal-safe. */

/* Undoes the steps of the prolog, last first, that have run by `offset`. */
bool shape_undo_prolog(struct prolog_frame *frame, struct cursor codes, unsigned frame_register,
                       uint64_t offset);
/* False where the frame makes no sense. */
bool shape_body_rule(const struct prolog_frame *frame, struct frame_rule *rule);
/* False where the code is not the rest of an epilog of the function from `begin` to `end`. */
bool shape_epilog_rule(const struct code_window *window, uint64_t begin, uint64_t end,
                       struct frame_rule *rule);
/* With `interrupted` it reads the code in place, so a thread must be at `address`. */
bool shape_rule(const struct function_shape *shape, uint64_t address, bool interrupted,
                struct frame_rule *rule);
