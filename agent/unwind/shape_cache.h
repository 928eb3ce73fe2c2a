/*
 * The shapes of managed functions, by the stretch of addresses that they overlap. A service is
 * interrupted at ever new addresses but in the same functions, so with these a handler seldom has
 * to defer. Handlers read it without a lock, and only the collector writes.
 */
#pragma once

#include <stdatomic.h>

#include "agent/unwind/managed_shape.h"
#include "agent/unwind/step.h"

enum {
    STRETCH = 512
};

/* Once it has its key, only the shape's size changes, and only to 0. */
struct shape_entry {
    _Alignas(64) _Atomic uint64_t stretch; /* an address over STRETCH; 0 while free */
    struct function_shape shape;
};

/* Never full, so that every search ends. */
struct shape_table {
    size_t mask;
    size_t used;
    struct shape_entry entries[];
};

/* NULL until there is a shape. A table that was replaced is freed through reclaim.h. */
extern struct shape_table *_Atomic shape_cache;

/* The entry of that stretch whose function has `address`, or else a free one. */
static inline struct shape_entry *shape_table_search(struct shape_table *table, uint64_t address,
                                                     bool *found)
{
    uint64_t stretch = address / STRETCH;
    for (size_t index = (stretch * UINT64_C(0x9e3779b97f4a7c15)) >> 40;; index++) {
        struct shape_entry *entry = &table->entries[index & table->mask];
        uint64_t held = atomic_load_explicit(&entry->stretch, memory_order_acquire);
        *found = held != 0;
        if (held == 0 || (held == stretch && address - entry->shape.start < entry->shape.size))
            return entry;
    }
}

/* STEP_UNKNOWN where there is no shape. See shape_rule for `interrupted`. */
static inline struct step shape_cache_step(uint64_t address, bool interrupted)
{
    struct shape_table *table = shape_cache;
    bool found = false;
    struct frame_rule rule;
    const struct shape_entry *entry = table ? shape_table_search(table, address, &found) : NULL;
    return found && shape_rule(&entry->shape, address, interrupted, &rule)
               ? step_from_rule(&rule)
               : (struct step){.kind = STEP_UNKNOWN};
}

/* Adds it for the stretches near `address`. Without memory it is not kept. */
void shape_cache_add(const struct function_shape *shape, uint64_t address);
void shape_cache_forget(uint64_t start, uint64_t end);
