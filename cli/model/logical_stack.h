/* Makes a stack read as the program does: with its async callers, and without async plumbing. */
#pragma once

#include "cli/model/model.h"

/*
 * A record with async callers is named as one array, leaf first: its kept frames, a seam, the
 * callers, a seam, and the rest of its frames. No code has these addresses.
 */
#define SEAM_ADDRESS UINT64_MAX
#define SEAM_ADDRESS_OF_CUT (UINT64_MAX - 1) /* the second, where the callers are not all known */

/* All zeros is a fresh one. */
struct logical_stack {
    size_t seams[2]; /* how many locations come before each */
    size_t seam_count;
    bool is_cut;
    VEC(uint8_t) roles; /* by function */
};

/* False for any other address. */
static inline bool logical_stack_take_seam(struct logical_stack *self, uint64_t address,
                                           size_t locations)
{
    if (address < SEAM_ADDRESS_OF_CUT || self->seam_count == COUNT_OF(self->seams))
        return false;
    self->seams[self->seam_count++] = locations;
    self->is_cut = address == SEAM_ADDRESS_OF_CUT;
    return true;
}

/*
 * Rewrites `count` locations, leaf first, and forgets the seams. Returns how many there are then,
 * which is at least one; the array must have room for one more than it holds.
 */
size_t logical_stack_make(struct logical_stack *self, struct model *model,
                          struct location *locations, size_t count);
void logical_stack_release(struct logical_stack *self);

/* Whether the thread was carrying out an item of the thread pool. False for STACK_NONE. */
bool model_stack_runs_a_work_item(const struct model *model, uint32_t stack);
