/*
 * From the ids that a stream gives its types and stacks to our own indexes. Writers count upward,
 * so a lookup is an array access; any other id goes through a map. All zeros is an empty table.
 */
#pragma once

#include "lib/base/map.h"

#define ID_TABLE_NONE UINT32_MAX

struct id_table {
    uint32_t first_id;
    VEC(uint32_t) run; /* the indexes of first_id, first_id + 1, ... */
    struct map others;
};

/* Replaces an earlier index of the id. False without memory. */
static inline bool id_table_set(struct id_table *table, uint32_t id, uint32_t index)
{
    if (table->run.count == 0)
        table->first_id = id;
    uint32_t position = id - table->first_id;
    if (position == table->run.count)
        return VEC_PUSH(&table->run, index);
    if (position < table->run.count) {
        table->run.items[position] = index;
        return true;
    }
    struct map_entry *entry = map_add_u64(&table->others, id, NULL);
    if (entry)
        entry->value = index;
    return entry != NULL;
}

static inline uint32_t id_table_get(const struct id_table *table, uint32_t id)
{
    uint32_t position = id - table->first_id;
    if (position < table->run.count)
        return table->run.items[position];
    const struct map_entry *entry = map_find_u64(&table->others, id);
    return entry ? (uint32_t)entry->value : ID_TABLE_NONE;
}

static inline void id_table_clear(struct id_table *table)
{
    table->run.count = 0;
    map_clear(&table->others);
}

static inline void id_table_release(struct id_table *table)
{
    VEC_RELEASE(&table->run);
    map_release(&table->others);
}
