/*
 * A stack's key is the array of its functions, which is all that most reports ask for. Only where
 * its locations say more does one more word follow, which tells where those are kept.
 */
#include "cli/model/stacks.h"

#define HAS_LOCATIONS (1U << 31)

const char *const frame_kind_names[] = {"physical", "inlined", "awaiting"};

/* Returns how many are left. */
static size_t reduce_to_detail(struct location *locations, size_t count, struct stack_detail detail)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        locations[i].returns_task = locations[i].is_handler = false;
        if (!detail.with_lines)
            locations[i].file = locations[i].line = locations[i].stub = 0;
        if (!detail.physical_only || locations[i].kind == FRAME_PHYSICAL)
            locations[kept++] = locations[i];
    }
    return kept;
}

uint32_t stack_table_add(struct stack_table *table, struct location *locations, size_t count)
{
    count = reduce_to_detail(locations, count, table->detail);
    struct buf *key = &table->key;
    buf_clear(key);
    bool says_more = false;
    for (size_t i = 0; i < count; i++) {
        buf_put_u32(key, locations[i].function);
        says_more |= locations[i].file || locations[i].line || locations[i].stub ||
                     locations[i].kind != FRAME_PHYSICAL || locations[i].is_work_item;
    }
    if (says_more) {
        const struct map_entry *kept =
            map_add(&table->locations, locations, count * sizeof *locations, NULL);
        buf_put_u32(key, HAS_LOCATIONS | (uint32_t)map_index(&table->locations, kept));
    }
    size_t id = map_index(&table->frames, map_add(&table->frames, key->data, key->size, NULL));
    if (id == table->weights.count)
        VEC_PUSH(&table->weights, (struct weights){0});
    return (uint32_t)id;
}

const uint32_t *stack_table_functions(const struct stack_table *table, size_t id, size_t *depth)
{
    const struct map_entry *entry = &table->frames.entries.items[id];
    const uint32_t *words = map_key(&table->frames, entry);
    size_t count = entry->key_size / sizeof *words;
    *depth = words[count - 1] & HAS_LOCATIONS ? count - 1 : count;
    return words;
}

struct location stack_table_location(const struct stack_table *table, size_t id, size_t index)
{
    const struct map_entry *entry = &table->frames.entries.items[id];
    const uint32_t *words = map_key(&table->frames, entry);
    uint32_t last = words[entry->key_size / sizeof *words - 1];
    if (!(last & HAS_LOCATIONS))
        return (struct location){.function = words[index]};
    const struct location *locations =
        map_key(&table->locations, &table->locations.entries.items[last & ~HAS_LOCATIONS]);
    return locations[index];
}

void stack_table_release(struct stack_table *table)
{
    VEC_RELEASE(&table->weights);
    map_release(&table->frames);
    map_release(&table->locations);
    buf_release(&table->key);
}
