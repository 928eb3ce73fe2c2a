/*
 * The contents of a stream's blocks, and the tables that they build. The reader finds the blocks;
 * how they are framed, which differs between versions of the format, is not known here.
 */
#pragma once

#include "lib/nettrace/id_table.h"
#include "lib/nettrace/reader.h"
#include "lib/nettrace/sequences.h"

struct nettrace_stack {
    uint32_t first_frame;
    uint32_t frame_count;
};

struct nettrace_blocks {
    struct nettrace_callbacks callbacks;
    void *context;
    struct nettrace_header header;

    VEC(struct nettrace_type *) types;
    struct id_table type_ids;
    size_t definition_bytes;

    /* Since the last sequence point. */
    VEC(struct nettrace_stack) stacks;
    VEC(uint64_t) frames;
    struct id_table stack_ids;
    uint64_t earlier_stacks; /* how many came before it */

    struct nettrace_sequences sequences;
};

typedef bool nettrace_block_fn(struct nettrace_blocks *blocks, struct cursor content,
                               struct error *error);

nettrace_block_fn nettrace_blocks_read_events;
nettrace_block_fn nettrace_blocks_read_metadata;
nettrace_block_fn nettrace_blocks_read_stacks;
nettrace_block_fn nettrace_blocks_read_sequence_point;
void nettrace_blocks_release(struct nettrace_blocks *blocks);
