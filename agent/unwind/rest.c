#include "agent/unwind/rest.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A bit for each shelf that has been written since it was trimmed. */
static _Atomic uint32_t touched_shelves;

struct walk_rest *walk_rest_take(uint32_t ticket)
{
    const struct walk_rest *saved = (struct walk_rest *)rest_pool.blocks[ticket_first(ticket)];
    struct walk_rest *rest = malloc(saved->size);
    if (rest)
        memcpy(rest, saved, saved->size);
    uint32_t shelf = ticket_first(ticket) / POOL_SHELF_BLOCKS;
    touched_shelves |= 1U << shelf;
    atomic_fetch_and(&rest_pool.taken[shelf], ~ticket_bits(ticket));
    atomic_fetch_sub(&rest_pool.blocks_taken, ticket_blocks(ticket));
    return rest;
}

size_t walk_rest_size(const struct walk_rest *rest)
{
    return rest->size;
}

void walk_rest_free(struct walk_rest *rest)
{
    free(rest);
}

void rest_pool_trim(void)
{
    for (uint32_t shelf = POOL_QUIET_SHELVES + 1; shelf < POOL_SHELVES; shelf++) {
        uint64_t none = 0;
        if (!(touched_shelves >> shelf & 1) ||
            !atomic_compare_exchange_strong(&rest_pool.taken[shelf], &none, UINT64_MAX))
            continue;
        madvise(rest_pool.blocks[shelf * POOL_SHELF_BLOCKS], POOL_SHELF_BLOCKS * POOL_BLOCK,
                MADV_DONTNEED);
        rest_pool.taken[shelf] = 0;
        touched_shelves &= ~(1U << shelf);
    }
}
