/* Between cfi.c, which watches libunwind take a step, and the architecture that interprets it. */
#pragma once

#include <libunwind.h>

#include "agent/unwind/cfi.h"

enum {
    MOST_TOKENS = REGISTER_COUNT + 48, /* the registers, then the loads */
    NO_TOKEN = -1,
};

struct probe {
    const struct image *image;
    const struct fde *fde;
    uint64_t offset;
    uint64_t loaded_from[MOST_TOKENS];
    int token_count;
    int reads;
    bool found;
    bool unreadable;
    bool refused; /* libunwind asked for a register that walks do not have */
};

struct value {
    int token;
    int64_t offset;
};

static inline bool is_register(struct value value)
{
    return value.token >= 0 && value.token < REGISTER_COUNT;
}

struct value probe_caller_register(const struct probe *probe, unw_cursor_t *cursor, int number);
/* Whether the step left no program counter, as it does in the outermost frame. */
bool probe_caller_is_absent(unw_cursor_t *cursor);
/* The address from which `value` was loaded. */
struct value probe_source_of(const struct probe *probe, struct value value);
/* Whether `value` was loaded from a whole number of words above or below `base`. */
bool probe_find_slot(const struct probe *probe, struct value value, struct value base,
                     int64_t *slot);

/* Each architecture has these. */

/* The index in struct registers of one of libunwind's numbers, or NO_TOKEN. */
int cfi_register_of(int number);
/* A word of the image, as libunwind is to see it. */
bool cfi_read(const struct probe *probe, uint64_t offset, uint64_t *word);
/* After libunwind's step. With `ended`, that found no caller. */
struct step cfi_describe(const struct probe *probe, unw_cursor_t *cursor, bool ended);
