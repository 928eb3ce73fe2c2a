/* The instructions in a method's IL that lead to a call. A fault fails the metadata's reader. */
#pragma once

#include "lib/clr/metadata.h"

enum clr_call_kind {
    CLR_CALL_METHOD,
    CLR_CALL_CONSTRUCTOR, /* which allocates first, for a class */
    CLR_CALL_POINTER,
    CLR_CALL_RUNTIME, /* an allocation or a throw */
};

struct clr_call {
    uint32_t offset;
    enum clr_call_kind kind;
    uint32_t token;
};

/* Zero `at`, or set it to the offset of an instruction. `end` may be lowered. */
struct clr_il {
    struct clr_metadata metadata;
    uint64_t address;
    uint32_t at;
    uint32_t end;
};

/* `method` is an id, as from a struct clr_code. */
void clr_il_open(struct clr_il *il, const struct clr *clr, struct clr_reader *reader,
                 uint64_t method);
bool clr_il_next_call(struct clr_il *il, struct clr_call *call);
