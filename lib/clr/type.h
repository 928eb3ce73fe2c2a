/* Loaded types, by their handles. A fault fails the metadata's reader. */
#pragma once

#include "lib/clr/metadata.h"

/* These two are for a class or a structure: the module that defines it, and its row there. */
uint64_t clr_type_module(const struct clr *clr, struct clr_reader *reader, uint64_t type);
uint32_t clr_type_row(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* The type whose code and fields this one shares, which may be itself. */
uint64_t clr_type_canonical(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* The last of a generic type's arguments, or 0 for another type. */
uint64_t clr_type_last_argument(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* The type of an array's items, or 0 for another type. */
uint64_t clr_type_item(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* The size of each item of an array or a string, or 0. */
uint32_t clr_type_item_size(const struct clr *clr, struct clr_reader *reader, uint64_t type);
bool clr_type_is_structure(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* As in the runtime's events: "Space.Outer+Inner`1[System.Int32[]]". `metadata` is any module's. */
void clr_type_put_name(const struct clr *clr, const struct clr_metadata *metadata, uint64_t type,
                       struct buf *out);
/* Whether `type`, which may be any address, is a type of that name. */
bool clr_type_is(const struct clr *clr, uint64_t type, const char *name);
