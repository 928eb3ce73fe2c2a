#include "agent/native/addresses.h"

#include <stdlib.h>

enum {
    BUCKET_BITS = 13,
    BUCKET_SLOTS = 8,
    BLOCK_SLOTS = BUCKET_SLOTS << BUCKET_BITS,
    MAPPED_SLOTS = 16384,
    SERIAL_BITS = 16, /* they tell a block from the next one at its address */
};

_Atomic uint8_t address_filter[1 << ADDRESS_FILTER_BITS];

static _Atomic uint64_t *slots; /* the blocks' buckets, and then the mapped bytes; 0 is empty */
static atomic_size_t mapped_end = BLOCK_SLOTS; /* no slot from here on has ever been used */
static _Atomic uint16_t serial;

bool addresses_prepare(void)
{
    slots = calloc(BLOCK_SLOTS + MAPPED_SLOTS, sizeof *slots);
    return slots != NULL;
}

static size_t bucket_of(uintptr_t address)
{
    return (address_hash(address) >> (ADDRESS_FILTER_BITS - BUCKET_BITS)) * BUCKET_SLOTS;
}

static bool take_slot(uintptr_t address, size_t from, size_t to, struct watch *watch)
{
    watch->value = address << SERIAL_BITS | ++serial;
    for (watch->slot = from; watch->slot < to; watch->slot++)
        if (slots[watch->slot] == 0 &&
            atomic_compare_exchange_strong(&slots[watch->slot], &(uint64_t){0}, watch->value))
            return true;
    return false;
}

bool addresses_watch_block(uintptr_t address, struct watch *watch)
{
    if (!take_slot(address, bucket_of(address), bucket_of(address) + BUCKET_SLOTS, watch))
        return false;
    address_filter[address_hash(address)]++;
    return true;
}

bool addresses_watch_mapped(uintptr_t address, struct watch *watch)
{
    if (!take_slot(address, BLOCK_SLOTS, BLOCK_SLOTS + MAPPED_SLOTS, watch))
        return false;
    for (size_t end = mapped_end; end <= watch->slot;)
        atomic_compare_exchange_weak(&mapped_end, &end, watch->slot + 1);
    return true;
}

void addresses_let_go(uint64_t value, uint64_t slot)
{
    if (atomic_compare_exchange_strong(&slots[slot], &(uint64_t){value}, 0) && slot < BLOCK_SLOTS)
        address_filter[address_hash(value >> SERIAL_BITS)]--;
}

static bool forget_between(size_t from, size_t to, uintptr_t start, size_t size)
{
    bool any = false;
    for (size_t slot = from; slot < to; slot++) {
        uint64_t value = atomic_load_explicit(&slots[slot], memory_order_relaxed);
        if ((value - (start << SERIAL_BITS)) >> SERIAL_BITS < size && value != 0) {
            addresses_let_go(value, slot);
            any = true;
        }
    }
    return any;
}

void addresses_forget_block(const void *block)
{
    size_t bucket = bucket_of((uintptr_t)block);
    forget_between(bucket, bucket + BUCKET_SLOTS, (uintptr_t)block, 1);
}

bool addresses_forget_mapped(const void *start, size_t size)
{
    return forget_between(BLOCK_SLOTS, mapped_end, (uintptr_t)start, size);
}

bool addresses_have(struct watch watch)
{
    return atomic_load_explicit(&slots[watch.slot], memory_order_relaxed) == watch.value;
}
