/* The events that say which sampled memory is still alive. See "Live memory" in docs/format.md. */
#pragma once

#include "lib/events/selftrace_fields.h"

enum live_kind {
    LIVE_MANAGED,
    LIVE_NATIVE,
    LIVE_KINDS,
};

/* The TypeName of native memory that the .NET runtime took for itself. The user's has none. */
#define LIVE_RUNTIMES_OWN "the runtime's own"

/* clang-format off */
#define LIVE_READING_FIELDS(F, O) F(u32, Kind) F(u32, IsWhole)
DECODER(live_reading, LIVE_READING_FIELDS)
/* The frames follow, a u64 each, for the same reason as in a Context. */
#define LIVE_SITE_FIELDS(F, O) F(u64, Id) F(text, TypeName)
DECODER(live_site, LIVE_SITE_FIELDS)
#define LIVE_BLOCK_FIELDS(F, O) \
    F(u64, Id) F(u64, Bytes) F(u64, Site) F(u64, AgeMilliseconds) F(u64, ThreadId) \
    F(u64, TraceIdHigh) F(u64, TraceIdLow)
DECODER(live_block, LIVE_BLOCK_FIELDS)
#define NATIVE_ALLOCATION_FIELDS(F, O) F(u64, Bytes) F(text, TypeName)
DECODER(native_allocation, NATIVE_ALLOCATION_FIELDS)
/* clang-format on */
