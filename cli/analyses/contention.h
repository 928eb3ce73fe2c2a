/* One process's waits for locks. */
#pragma once

#include "cli/analyses/breakdown.h"

struct lock_waits {
    struct breakdown ended; /* nanoseconds by lock and its holder; "" where that is not told */
    uint64_t still_waiting; /* threads whose wait has no end in the trace */
    struct map waiters;
    struct map types; /* from a lock's name to its object's type; "" if it has had several */
};

void lock_waits_release(struct lock_waits *waits);
