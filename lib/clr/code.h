/* Which method's code is at an address now. */
#pragma once

#include "lib/clr/runtime.h"
#include "lib/events/selftrace_events.h"

enum clr_code_kind {
    CLR_CODE_NONE, /* free space, a stub that the map lacks, or not the runtime's at all */
    CLR_CODE_STUB,
    CLR_CODE_COMPILED,
    CLR_CODE_PRECOMPILED,
    CLR_CODE_UNREADABLE,
};

struct clr_code {
    enum clr_code_kind kind;
    enum selftrace_stub stub;
    bool freeable;  /* in a heap of dynamic methods or of a collectible assembly */
    uint64_t image; /* the ReadyToRun image around the address, or 0 */
    /* Of a method only. The range has the funclets, but no cold part. */
    uint64_t start;
    uint32_t size;
    bool in_funclet;     /* the address is in a catch, a filter or a finally, or in a cold part */
    uint64_t method;     /* its id in the runtime's events */
    uint64_t debug_info; /* for clr_places_read, or 0 */
};

struct clr_code clr_code_find(const struct clr *clr, uint64_t address);

/* Addresses of methods that stay, or 0 where the runtime has none yet. */
struct clr_examples {
    uint64_t precompiled;
    uint64_t compiled;
};

bool clr_code_examples(const struct clr *clr, struct clr_examples *examples);
