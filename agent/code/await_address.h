/*
 * A method that awaits has no address of its own, and is known by its MethodDesc. So it gets a
 * range where no code can be, with an address for each state, and is then named like any frame.
 */
#pragma once

#include "agent/core/sample_context.h"

#define AWAIT_ADDRESSES (UINT64_C(1) << 56)
enum {
    AWAIT_SHIFT = 7,
    AWAIT_RANGE_SIZE = 8 << AWAIT_SHIFT, /* a MethodDesc is aligned to 8 bytes */
};

/* The range's start is for a state that is not known. */
static inline uint64_t await_address(struct awaiter awaiter)
{
    if (awaiter.is_code)
        return awaiter.method;
    if (awaiter.method >= AWAIT_ADDRESSES >> AWAIT_SHIFT || awaiter.method % 8 != 0)
        return SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE);
    bool fits = awaiter.state >= 0 && awaiter.state < AWAIT_RANGE_SIZE - 1;
    return AWAIT_ADDRESSES + (awaiter.method << AWAIT_SHIFT) +
           (fits ? (uint64_t)awaiter.state + 1 : 0);
}

static inline bool is_await_address(uint64_t address)
{
    return address - AWAIT_ADDRESSES < AWAIT_ADDRESSES;
}

static inline struct awaiter awaiter_at(uint64_t address)
{
    int32_t offset = (int32_t)(address % AWAIT_RANGE_SIZE);
    return (struct awaiter){.method = (address - AWAIT_ADDRESSES) / AWAIT_RANGE_SIZE * 8,
                            .state = offset ? offset - 1 : AWAIT_STATE_UNKNOWN};
}
