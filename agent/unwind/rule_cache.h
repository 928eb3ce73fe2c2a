/*
 * Steps by address. Handlers read it without a lock, and only the collector writes. An entry keeps
 * its key for the life of its table, so a reader never pairs a key with another key's step.
 */
#pragma once

#include <stdatomic.h>

#include "agent/unwind/step.h"

struct rule_entry {
    _Atomic uint64_t key; /* 0 while free */
    _Atomic uint64_t step;
};

/* Never full, so that every search ends. */
struct rule_table {
    size_t mask;
    size_t used;
    struct rule_entry entries[];
};

/* NULL until there is a rule. A table that was replaced is freed through reclaim.h. */
extern struct rule_table *_Atomic rule_cache;
/* Of some recent table: good enough to fetch an entry without first waiting for its header. */
extern _Atomic size_t rule_cache_mask;

static inline uint64_t rule_key(uint64_t address, bool interrupted)
{
    return address << 1 | interrupted;
}

static inline size_t rule_hash(uint64_t key)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
}

static inline void rule_table_fetch(const struct rule_table *table, uint64_t key)
{
    size_t index = rule_hash(key) & rule_cache_mask;
    __builtin_prefetch((const void *)((uintptr_t)table->entries + index * sizeof *table->entries));
}

/* The entry of `key`, or else the free one where it would go, for which `found` is false. */
static inline struct rule_entry *rule_table_search(struct rule_table *table, uint64_t key,
                                                   bool *found)
{
    for (size_t index = rule_hash(key);; index++) {
        struct rule_entry *entry = &table->entries[index & table->mask];
        uint64_t held = atomic_load_explicit(&entry->key, memory_order_acquire);
        *found = held != 0;
        if (held == key || held == 0)
            return entry;
    }
}

/* STEP_UNKNOWN where there is none. */
static inline struct step rule_table_find(struct rule_table *table, uint64_t key)
{
    union {
        uint64_t word;
        struct step step;
    } result = {0};
    if (table) {
        bool found;
        struct rule_entry *entry = rule_table_search(table, key, &found);
        if (found)
            result.word = atomic_load_explicit(&entry->step, memory_order_relaxed);
    }
    return result.step;
}

/* Without memory the step is not kept. */
void rule_cache_add(uint64_t key, struct step step);
/* The shapes in that range go too. */
void rule_cache_forget(uint64_t start, uint64_t end);
