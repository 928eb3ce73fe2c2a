/* The JSON in which a runtime describes itself: see contract-descriptor.md in dotnet/runtime. */
#pragma once

#include "lib/base/cursor.h"

/* The text from the value of an object's member on. It has failed where there is no such member. */
struct cursor clr_descriptor_member(struct cursor object, const char *name);
/* A number, which may be the first of some arrays. */
bool clr_descriptor_number(struct cursor value, uint32_t *number);
/* What stands between a string's quotes, with its escapes; nothing for another value. */
struct cursor clr_descriptor_text(struct cursor value);

/* The members of an object, one after another. */
struct clr_json_members {
    struct cursor key;
    struct cursor value; /* with all that follows it */
    size_t depth;
};

struct clr_json_members clr_json_members_of(struct cursor object);
bool clr_json_members_next(struct clr_json_members *members);
