/* How one version of the format cuts a stream into items: a header, blocks and an end marker. */
#pragma once

#include "lib/nettrace/blocks.h"

enum nettrace_step {
    NETTRACE_STEP_DONE,
    NETTRACE_STEP_END,        /* the item was the end marker */
    NETTRACE_STEP_INCOMPLETE, /* nothing was read */
    NETTRACE_STEP_FAILED,
};

struct nettrace_item {
    struct cursor bytes; /* from the item's start to the end of what has arrived */
    uint64_t offset;     /* of that start in the stream */
    /* Out: the item's size. For an incomplete one, a lower bound that exceeds what has arrived. */
    size_t size;
};

typedef enum nettrace_step nettrace_framing_fn(struct nettrace_blocks *blocks,
                                               struct nettrace_item *item, struct error *error);

/* Versions 4 and 5, after the stream's signature. */
nettrace_framing_fn nettrace_read_object;
/* Version 6. */
nettrace_framing_fn nettrace_read_sized_block;

/* Whether the item's first `size` bytes have arrived. */
static inline bool nettrace_item_has(struct nettrace_item *item, size_t size)
{
    item->size = size;
    return item->bytes.left >= size;
}
