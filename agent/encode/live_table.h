/*
 * The sampled blocks of memory that are still alive, for the whole process. A profile adds them and
 * says when they die, and every session that has the profile writes what it finds here with each
 * flush. A block that dies between two flushes thus costs the trace nothing. For the collector
 * only.
 *
 * The table is bounded. When it is full it lets go of blocks at random, and gives their weight to
 * those that stay, so that every sum remains a fair estimate.
 */
#pragma once

#include "agent/core/records.h"
#include "agent/encode/names.h"
#include "lib/events/live_fields.h"

/* What blocks have in common that were allocated in the same way. */
struct live_site {
    uint64_t id;
    uint64_t hash;
    uint64_t time; /* of its first block */
    size_t users;
    size_t size;
    struct function_ids stack;
    const struct sample_context *context; /* without a trace id; or NULL */
    const char *type_name;
};

struct live_block {
    uint64_t handle;   /* the profile's own, such as an address; it may change these two */
    uint64_t evidence; /* such as a MethodTable */
    uint64_t bytes;    /* that it stands for; the profile may lower them, and to 0 as it dies */
    uint64_t id;
    uint64_t born;
    uint64_t trace_id[2];
    uint32_t thread_id;
    struct live_site *site;
};

struct live_birth {
    /* Its time, thread, frames, epoch and context; `count` is the bytes that it stands for. */
    const struct sample *sample;
    bool return_addresses; /* as in struct stack_origin */
    const char *type_name; /* copied; may be NULL */
    uint64_t handle, evidence;
};

struct live_blocks {
    struct live_block *items; /* oldest arrival first; valid until the next call that changes any */
    size_t count;
};

/*
 * From now on the kind is followed, and sessions write its readings. It starts empty. `let_go` may
 * be NULL, and hears of each living block that the table drops or does not take.
 */
void live_table_open(enum live_kind kind, void (*let_go)(uint64_t handle, uint64_t evidence));
/* Forgets all blocks. A session's last reading comes after its observers' end, so not from there.
 */
void live_table_close(enum live_kind kind);
bool live_table_is_open(enum live_kind kind);
/* Soon after the birth, while its frames can be named. False without memory. */
bool live_table_add(enum live_kind kind, const struct live_birth *birth);
struct live_blocks live_table_blocks(enum live_kind kind);
/* Removes the blocks whose `bytes` were set to 0. */
void live_table_sweep(enum live_kind kind);
