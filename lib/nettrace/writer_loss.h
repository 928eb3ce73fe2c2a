/* Both writers tell of lost events by gaps in their sequence numbers. */
#pragma once

#include "lib/base/buf.h"

/* TraceEvent takes a gap as a signed 32-bit number. */
#define MAX_GAP (UINT64_C(1) << 30)

/* Bounded, since each MAX_GAP costs a sequence point and the count may come from a file. */
static inline void writer_loss_add(uint64_t *lost, uint64_t count)
{
    *lost += MIN(count, (MAX_GAP << 10) - *lost);
}
