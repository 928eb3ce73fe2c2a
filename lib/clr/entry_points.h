/* The names that a stripped runtime keeps for the functions that managed code calls in it. */
#pragma once

#include "lib/base/map.h"
#include "lib/clr/target.h"

struct clr_entry_point {
    uint64_t type; /* the address of an FCall's class's name, else 0 */
    uint64_t name; /* 0 where the linker has given several names one function */
};

/* All zeros is an empty one. */
struct clr_entry_points {
    struct map by_address;
    VEC(struct clr_entry_point) all;
};

/* Reads the tables of QCalls and FCalls of the loaded runtime whose ELF header is at `base`. */
void clr_entry_points_read(struct clr_entry_points *points, const struct clr_target *target,
                           uint64_t base);
/* Appends the name of the function that starts at `address`, if the tables have one. */
void clr_entry_points_put(const struct clr_entry_points *points, const struct clr_target *target,
                          uint64_t address, struct buf *name);
void clr_entry_points_release(struct clr_entry_points *points);
