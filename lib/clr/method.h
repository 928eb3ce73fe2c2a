/* What a method is called, in the words of the runtime's own events. */
#pragma once

#include "lib/clr/runtime.h"

/* All zeros is an empty one. It can be read into again, which spares allocations. */
struct clr_method {
    uint64_t module; /* its id in the runtime's events */
    uint32_t token;  /* 0 for a dynamic method or an IL stub */
    bool collectible;
    struct buf path; /* of the module's file; else its assembly's name, with .dll unless dynamic */
    struct buf type;
    struct buf name;
    struct buf signature;
};

/* `id` is from a struct clr_code. */
bool clr_method_read(struct clr_method *method, const struct clr *clr, uint64_t id);
/* Only its type, and unless `row` is NULL its row in that type's metadata. */
uint64_t clr_method_type(const struct clr *clr, struct clr_reader *reader, uint64_t id,
                         uint32_t *row);
void clr_method_release(struct clr_method *method);
