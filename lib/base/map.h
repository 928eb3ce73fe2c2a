/*
 * A hash map from byte strings to a 64-bit value or a pointer. All zeros is an empty one.
 * It copies its keys. Entries keep the order in which they were added, and so, while none is
 * removed, an entry's index is a dense id for its key. Adding moves entries and keys.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/vec.h"

struct map_entry {
    union {
        uint64_t value;
        void *pointer;
    };
    size_t key_offset;
    uint32_t key_size;
    uint32_t hash; /* 0 once removed */
};

struct map {
    VEC(struct map_entry) entries;
    struct buf keys;
    uint32_t *slots; /* an entry's index + 1, or 0 */
    size_t slot_count;
    size_t count; /* of entries that were not removed */
};

void map_release(struct map *map);
/* Removes every entry and keeps the memory. */
void map_clear(struct map *map);
struct map_entry *map_find(const struct map *map, const void *key, size_t size);
/* Finds the entry, or adds it with a zero value. NULL without memory. `added` may be NULL. */
struct map_entry *map_add(struct map *map, const void *key, size_t size, bool *added);
/* Allowed inside MAP_FOREACH. */
void map_remove(struct map *map, struct map_entry *entry);
size_t map_memory(const struct map *map);
/* Never 0. It differs from one process to the next. */
uint32_t map_hash(const void *key, size_t size);

/* Aligned to 8 bytes and followed by a NUL, so that it can be read as numbers or as text. */
static inline const void *map_key(const struct map *map, const struct map_entry *entry)
{
    return map->keys.data + entry->key_offset;
}

static inline size_t map_index(const struct map *map, const struct map_entry *entry)
{
    return (size_t)(entry - map->entries.items);
}

static inline struct map_entry *map_find_u64(const struct map *map, uint64_t key)
{
    return map_find(map, &key, sizeof key);
}

static inline struct map_entry *map_add_u64(struct map *map, uint64_t key, bool *added)
{
    return map_add(map, &key, sizeof key, added);
}

#define MAP_FOREACH(entry, map)                                                                    \
    VEC_FOREACH (entry, &(map)->entries)                                                           \
        if ((entry)->hash != 0)
