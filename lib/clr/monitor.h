/* The lock that `lock (x)` takes, as .NET 8 to 10 have it. */
#pragma once

#include "lib/clr/runtime.h"

/*
 * Appends the type of the object that the monitor at `lock` belongs to. `object` is where that was
 * a while ago. False where it cannot be proved to be there still.
 */
bool clr_monitor_put_type(const struct clr *clr, uint64_t lock, uint64_t object, struct buf *out);
