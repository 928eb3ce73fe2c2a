/*
 * Mends a tree of inlined methods from their IL. .NET 8 loses a method's callees that come before
 * one that it did not inline, and from .NET 10 on the offsets of calls are never set.
 */
#pragma once

#include "lib/clr/il.h"
#include "lib/clr/places.h"

/* Then each span's method leads to the first. The offset of a call may remain unknown. */
void clr_inline_tree_mend(struct clr_il_cache *cache, struct clr_places *places);
/* Whether `inner` is `outer`, or was inlined into it at any depth. */
bool clr_inline_tree_holds(const struct clr_places *places, uint32_t outer, uint32_t inner);
