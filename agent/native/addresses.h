/*
 * Where the sampled blocks are. The thread that frees one takes it out, and the collector finds it
 * gone at its next look, so no death can be lost on the way. Nothing here waits or allocates.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ADDRESS_FILTER_BITS = 17
};

/* A place among the addresses, and what it holds for as long as the block lives. */
struct watch {
    uint64_t value;
    uint64_t slot;
};

/* How many sampled blocks have each hash. It is all that nearly every free has to read. */
extern _Atomic uint8_t address_filter[1 << ADDRESS_FILTER_BITS]
    __attribute__((visibility("hidden")));

static inline size_t address_hash(uintptr_t address)
{
    return (uint32_t)address * UINT32_C(0x9e3779b1) >> (32 - ADDRESS_FILTER_BITS);
}

static inline bool address_may_be_watched(const void *block)
{
    return __builtin_expect(
        atomic_load_explicit(&address_filter[address_hash((uintptr_t)block)], memory_order_relaxed),
        0);
}

/* Once, before the others. False without memory. */
bool addresses_prepare(void);
/* These two are false without room. A mapping is watched at a few of its bytes. */
bool addresses_watch_block(uintptr_t address, struct watch *watch);
bool addresses_watch_mapped(uintptr_t address, struct watch *watch);
void addresses_forget_block(const void *block);
/* Returns whether any byte there was watched. */
bool addresses_forget_mapped(const void *start, size_t size);
bool addresses_have(struct watch watch);
void addresses_let_go(uint64_t value, uint64_t slot);
