/*
 * Whose call a return address is. The runtime's map marks only where statements begin. So what
 * remains of a statement after an inlined call, as the call of F in F(Inlined()), seems to be the
 * inlined method's, and a method that only returns an expression seems to have no code. The IL
 * tells who calls what the stack shows to have been called.
 */
#pragma once

#include "lib/clr/inline_tree.h"

struct clr_callee {
    const char *name;   /* of a managed method, or NULL */
    bool may_be_helper; /* the runtime's own, or native code, which no IL names */
};

/* Corrects one of the mended `places`. In doubt, it goes to a method further out, which is a caller
 * too. */
struct clr_span clr_call_site(struct clr_il_cache *cache, const struct clr_places *places,
                              const struct clr_span *span, struct clr_callee callee);
