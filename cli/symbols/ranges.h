/* Named ranges of addresses, which may overlap because code was unloaded and its place reused. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

/* One event's word that the range held this code at that time. */
struct range {
    uint64_t start;
    uint64_t end;
    uint64_t time;
    uint64_t owner; /* a method's module id, or the ELF address of a mapping's start */
    uint32_t name;
    uint32_t module;   /* 1 + the name of a method's module, if known at the time, or of a mapping's
                          build id */
    uint32_t token;    /* a method's */
    bool returns_task; /* a method of the agent's traces that gives a Task or a ValueTask */
    bool nameless;     /* `name` is a stand-in, unless another event names the same code */
    bool unloaded;     /* it held it for the last time */
};

/* The ranges that share a start. */
struct range_group {
    uint64_t start;
    uint64_t reach; /* the highest end in this group and those before it */
    size_t first;
    size_t count;
    bool reused;
};

/* All zeros is an empty one. Push onto `all`, call ranges_index, then look up. */
struct ranges {
    VEC(struct range) all;
    VEC(struct range_group) groups;
    bool any_reused;
};

void ranges_index(struct ranges *ranges);
/* NULL for an address in no range. Sets `*by_time` if another time might give another answer. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address, uint64_t time,
                                bool *by_time);
void ranges_release(struct ranges *ranges);
