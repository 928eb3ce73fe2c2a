/*
 * Rules for whole ranges, by the stretch of addresses that they overlap: the shapes of managed
 * functions, and the rows of native ones. A service is interrupted at ever new addresses but in the
 * same functions, so with these a handler seldom has to defer. Handlers read it without a lock, and
 * only the collector writes.
 */
#pragma once

#include <stdatomic.h>

#include "agent/unwind/managed_shape.h"
#include "agent/unwind/rule_cache.h"

enum {
    STRETCH = 512
};

/* Code that has one step throughout. It starts as a function_shape does. */
struct row_shape {
    uint64_t start;
    _Atomic uint32_t size;
    struct step step;
};

/* Once it has its key, only the size changes, and only to 0. */
struct shape_entry {
    /* Twice an address over STRETCH, and one more for a row; 0 while free. */
    _Alignas(64) _Atomic uint64_t key;
    union {
        struct function_shape shape;
        struct row_shape row;
    };
};

/* Never full, so that every search ends. */
struct shape_table {
    size_t mask;
    size_t used;
    struct shape_entry entries[];
};

/* NULL until there is a shape. A table that was replaced is freed through reclaim.h. */
extern struct shape_table *_Atomic shape_cache;
extern _Atomic size_t shape_cache_mask; /* as rule_cache_mask */

static inline void shape_table_fetch(const struct shape_table *table, uint64_t address)
{
    size_t index = rule_hash(address / STRETCH) & shape_cache_mask;
    __builtin_prefetch((const void *)((uintptr_t)table->entries + index * sizeof *table->entries));
}

/* The entry of that stretch whose range has `address`, or else a free one. */
static inline struct shape_entry *shape_table_search(struct shape_table *table, uint64_t address,
                                                     bool *found)
{
    uint64_t stretch = address / STRETCH;
    for (size_t index = rule_hash(stretch);; index++) {
        struct shape_entry *entry = &table->entries[index & table->mask];
        uint64_t held = atomic_load_explicit(&entry->key, memory_order_acquire);
        *found = held != 0;
        if (held == 0 || (held / 2 == stretch && address - entry->row.start < entry->row.size))
            return entry;
    }
}

/*
 * STEP_UNKNOWN where there is no shape. An `interrupted` managed function's code is read in place,
 * so it has none unless the caller is `running` there.
 */
static inline struct step shape_cache_step(uint64_t address, bool interrupted, bool running)
{
    struct shape_table *table = shape_cache;
    bool found = false;
    struct frame_rule rule;
    const struct shape_entry *entry = table ? shape_table_search(table, address, &found) : NULL;
    if (found && entry->key % 2 == 1)
        return entry->row.step;
    return found && (running || !interrupted) &&
                   shape_rule(&entry->shape, address, interrupted, &rule)
               ? step_from_rule(&rule)
               : (struct step){.kind = STEP_UNKNOWN};
}

/* These add it for the stretches near `address`. Without memory it is not kept. */
void shape_cache_add(const struct function_shape *shape, uint64_t address);
void shape_cache_add_row(uint64_t start, uint64_t end, struct step step, uint64_t address);
void shape_cache_forget(uint64_t start, uint64_t end);
