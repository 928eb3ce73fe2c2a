/* Which place in IL each part of a method's code stands for, and what was inlined there. */
#pragma once

#include "lib/base/vec.h"
#include "lib/clr/runtime.h"

#define CLR_NO_IL (-1)
#define CLR_NO_CALLER UINT32_MAX
/* As `inlined`: one of those in the method's own statement at `il`. A mended tree has none. */
#define CLR_SOME_INLINED UINT32_MAX

/* It lasts until the next begins. A prolog, an epilog and the compiler's own code have no IL. */
struct clr_span {
    uint32_t begin; /* from the method's start */
    int32_t il;
    uint32_t inlined; /* whose IL that is: 0 for the method's own */
};

/* As the runtime has it, which is not to be trusted: see inline_tree.h. */
struct clr_inlined {
    uint64_t method;
    int32_t call;    /* in the IL of its caller */
    uint32_t caller; /* a lower index, or CLR_NO_CALLER */
};

/* All zeros is an empty one. It can be read into again, which spares allocations. */
struct clr_places {
    VEC(struct clr_span) spans; /* they ascend */
    VEC(struct clr_inlined)
    inlined;                       /* the first is the method; none unless the runtime kept them */
    VEC(struct clr_span) standard; /* the map that every method has, which knows only its own IL */
};

/* `debug_info` is from a struct clr_code. What fails a check is false, and leaves nothing. */
bool clr_places_read(struct clr_places *places, const struct clr *clr, uint64_t debug_info,
                     bool is_precompiled);
/* NULL where nothing is known of that offset from the method's start. */
const struct clr_span *clr_places_find(const struct clr_places *places, uint32_t offset);
void clr_places_release(struct clr_places *places);
