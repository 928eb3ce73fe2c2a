/* What a handler saves for the collector when it has no rule, and the pool that holds it. */
#pragma once

#include <stdatomic.h>

#include "agent/unwind/walker.h"

/* It holds no pointer, so that it can be moved. Pieces have their places from its start. */
struct saved_stack {
    struct registers registers;
    struct registers first_whole; /* where it lacks a frame pointer: once the walk has found one */
    uint32_t size;
    uint32_t piece_count;
    bool cut;                 /* the stack goes on beyond the copy */
    bool lacks_frame_pointer; /* where that register is 0, it has to be searched for */
    struct stack_piece pieces[];
};

/* A saved stack takes adjacent blocks of one group, the lowest that are free, to touch few pages.
 */
enum {
    POOL_BLOCK = 4096,
    POOL_GROUP_BLOCKS = 64,
    POOL_GROUPS = 16,
    POOL_QUIET_GROUPS = 2, /* with more than these in use, the collector is behind */
};

struct saved_stack_pool {
    _Alignas(POOL_BLOCK) uint8_t blocks[POOL_GROUPS * POOL_GROUP_BLOCKS][POOL_BLOCK];
    /* A bit for each block. Handlers set them, and the collector clears them. */
    _Atomic uint64_t taken[POOL_GROUPS];
    atomic_uint blocks_taken;
};

extern struct saved_stack_pool saved_stack_pool;

/* A ticket is a number of blocks, above the 16 bits of the first one's index. */
static inline uint32_t ticket_first(uint32_t ticket)
{
    return ticket & 0xffff;
}

static inline uint32_t ticket_blocks(uint32_t ticket)
{
    return ticket >> 16;
}

static inline uint64_t ticket_bits(uint32_t ticket)
{
    return UINT64_MAX >> (POOL_GROUP_BLOCKS - ticket_blocks(ticket))
                             << ticket_first(ticket) % POOL_GROUP_BLOCKS;
}

/* For the handler, whose walker reads the stack in place. The ticket, or 0 without room. */
uint32_t saved_stack_make(const struct walker *walker);
/* For the collector: gives back the pages that only a burst needed. */
void saved_stack_pool_trim(void);
