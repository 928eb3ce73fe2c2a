/* The parts of a thread's stack that a walk may read: in place, or as they were copied. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack_piece {
    uintptr_t low;
    uintptr_t size;  /* 8 or more */
    uintptr_t place; /* of the byte that was at `low`, from the view's origin */
};

struct stack_view {
    const struct stack_piece *pieces;
    uintptr_t origin;
    uint32_t count;
    uint32_t current; /* the piece that was read last */
};

/* A stack holds the sanitizer's own poison, and a garbage frame pointer need not be aligned. */
__attribute__((no_sanitize("address"))) static inline uint64_t stack_word(uintptr_t address)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    return *(const any_word *)address;
}

static inline bool stack_piece_has_word(const struct stack_piece *piece, uintptr_t address)
{
    return address - piece->low <= piece->size - sizeof(uint64_t);
}

/* A frame pointer leads to the caller's, which the return address follows. */
static inline bool stack_piece_has_record(const struct stack_piece *piece, uintptr_t record)
{
    return stack_piece_has_word(piece, record) && stack_piece_has_word(piece, record + 8);
}

/* Leaves `value` alone when the word is in no piece. */
static inline bool stack_view_read(struct stack_view *view, uintptr_t address, uint64_t *value)
{
    uint32_t index = view->current;
    for (uint32_t left = view->count; left > 0; left--) {
        const struct stack_piece *piece = &view->pieces[index];
        if (__builtin_expect(stack_piece_has_word(piece, address), 1)) {
            view->current = index;
            *value = stack_word(view->origin + piece->place + (address - piece->low));
            return true;
        }
        index = index + 1 == view->count ? 0 : index + 1;
    }
    return false;
}
