/* Managed objects, which are the same in all versions. A fault fails the reader. */
#pragma once

#include "lib/clr/target.h"

enum {
    CLR_OBJECT_HEADER = 8, /* its type; fields follow */
    CLR_OBJECT_LENGTH = 8, /* of a string or an array */
    CLR_STRING_UNITS = 12,
    CLR_ARRAY_ITEMS = 16, /* of one with a single dimension that starts at 0 */
};

/* A collection keeps its marks in the low bits. */
static inline uint64_t clr_object_type(struct clr_reader *reader, uint64_t object)
{
    return clr_u64(reader, object) & ~UINT64_C(7);
}

/* The units of a string, or the items of an array. */
static inline uint32_t clr_object_length(struct clr_reader *reader, uint64_t object)
{
    return clr_u32(reader, object + CLR_OBJECT_LENGTH);
}

/* Appends at most `limit` units of a string, as UTF-8. */
void clr_string_put(struct clr_reader *reader, uint64_t string, uint32_t limit, struct buf *out);
