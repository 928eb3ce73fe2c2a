/*
 * Where one stream's events end and those of its successor begin. For a while both carry every
 * event, each with a timestamp of its own, so the cut goes into a quiet moment where there is one.
 * All zeros admits everything.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"

#define HANDOVER_QUIET_NS NS_PER_MS
/* The old stream must run for this long after the new one has started. */
#define HANDOVER_OVERLAP_NS (20 * NS_PER_MS)

struct handover {
    uint64_t from;   /* the stream in hand gives no event older than this */
    uint64_t newest; /* of the events that it gave */
    uint64_t shared; /* since when the successor has every event; 0: there is none yet */
    uint64_t cut;    /* 0 until it is chosen */
};

static inline uint64_t handover_earliest_cut(const struct handover *handover)
{
    return MAX(handover->shared, handover->newest + HANDOVER_QUIET_NS / 2);
}

static inline bool handover_admits(struct handover *handover, uint64_t time)
{
    if (handover->shared != 0 && handover->cut == 0) {
        uint64_t cut = handover_earliest_cut(handover);
        if (time >= cut + HANDOVER_QUIET_NS / 2)
            handover->cut = cut;
        else if (time >= handover->shared + HANDOVER_OVERLAP_NS / 2)
            handover->cut = MAX(time, handover->newest + 1);
    }
    if (time < handover->from || (handover->cut != 0 && time >= handover->cut))
        return false;
    handover->newest = MAX(handover->newest, time);
    return true;
}

/* The old stream has ended. */
static inline void handover_finish(struct handover *handover)
{
    uint64_t cut = handover->cut ? handover->cut : handover_earliest_cut(handover);
    *handover = (struct handover){.from = cut};
}
