/* The instructions in a method's IL that lead to a call. */
#pragma once

#include "lib/base/map.h"
#include "lib/clr/metadata.h"

struct clr_call {
    uint32_t offset;
    uint32_t name;      /* as from clr_il_name; 0 where it names no method */
    bool is_indirect;   /* through a delegate or a pointer */
    bool needs_runtime; /* it allocates or throws */
    bool has_il;        /* its method is known to be managed code */
};

struct clr_il {
    uint32_t name;
    uint32_t count;
    bool is_read;
    struct clr_call calls[];
};

/* Set `clr` and zero the rest for an empty one. A method that is unloaded must not stay in it. */
struct clr_il_cache {
    const struct clr *clr;
    struct map methods;
    size_t size;
};

/* `method` is an id, as from a struct clr_code. Never NULL; valid until the cache is released. */
const struct clr_il *clr_il_of(struct clr_il_cache *cache, uint64_t method);
/* Leaves it empty. */
void clr_il_cache_release(struct clr_il_cache *cache);

struct clr_il_step {
    uint32_t opcode; /* those of two bytes count from 0x100 */
    uint32_t operand;
    uint32_t callee; /* as from clr_il_name, or 0 */
};

typedef VEC(struct clr_il_step) clr_il_steps;

/* Appends all of a method's instructions. */
bool clr_il_read_steps(const struct clr *clr, uint64_t method, clr_il_steps *steps);
/* The same for a row of a module's methods. A fault fails the metadata's reader. */
void clr_il_read_row(const struct clr_metadata *metadata, uint32_t row, clr_il_steps *steps);
/* A hash that a method shares with the calls that may reach it: overrides and overloads too. */
uint32_t clr_il_name(const char *name);
