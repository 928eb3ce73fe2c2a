/* Steps for code that has no call frame information, from its instructions. For the collector. */
#pragma once

#include "agent/unwind/image.h"
#include "agent/unwind/walker.h"

struct guess {
    struct step step;
    bool lasting; /* it holds for every frame at this address */
};

/* For the walker's frame, in a walk that was taken at `time` and `epoch`. */
struct guess guess_step(const struct walker *walker, uint64_t time, uint32_t epoch);
/* Whether the code at `offset` ends a signal handler. */
bool guess_is_signal_return(const struct image *image, uint64_t offset);
/* Whether the code at `offset` is a direct jump, and where to. */
bool guess_jump_target(const struct image *image, uint64_t offset, uint64_t *target);
