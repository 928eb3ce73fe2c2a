#include "lib/base/map.h"

static uint64_t mix(uint64_t state, uint64_t word)
{
    __extension__ unsigned __int128 product =
        (unsigned __int128)(state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint32_t map_hash(const void *key, size_t size)
{
    const uint8_t *bytes = key;
    /* Seeded by where the code was loaded, so that no input is slow in every run. */
    uint64_t state = mix((uintptr_t)&map_hash, size);
    uint64_t word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = mix(state, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | bytes[size - 1];
    uint32_t hash = (uint32_t)mix(state, word);
    return hash ? hash : 1;
}

static size_t padded_size(size_t key_size)
{
    return (key_size + 8) & ~(size_t)7;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct map *map, const void *key, size_t size, uint32_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        if (map->slots[i] == 0)
            return &map->slots[i];
        const struct map_entry *entry = &map->entries.items[map->slots[i] - 1];
        if (entry->hash == hash && entry->key_size == size &&
            (size == 0 || memcmp(map_key(map, entry), key, size) == 0))
            return &map->slots[i];
    }
}

/* Sizes the slots for the live entries, and closes the gaps that removed ones left. */
static bool rebuild(struct map *map)
{
    size_t slot_count = 16;
    while (slot_count < map->count * 3)
        slot_count *= 2;
    uint32_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return memory_exhausted();
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;

    size_t kept = 0;
    size_t key_end = 0;
    MAP_FOREACH (entry, map) {
        if (entry->key_offset != key_end)
            memmove(map->keys.data + key_end, map_key(map, entry), padded_size(entry->key_size));
        entry->key_offset = key_end;
        key_end += padded_size(entry->key_size);
        size_t i = entry->hash & (slot_count - 1);
        while (slots[i] != 0)
            i = (i + 1) & (slot_count - 1);
        map->entries.items[kept++] = *entry;
        slots[i] = (uint32_t)kept;
    }
    map->entries.count = kept;
    map->keys.size = key_end;
    return true;
}

void map_release(struct map *map)
{
    VEC_RELEASE(&map->entries);
    buf_release(&map->keys);
    free(map->slots);
    *map = (struct map){0};
}

void map_clear(struct map *map)
{
    /* Wiping a large, nearly empty table would cost more than filling it did. */
    if (map->slot_count > 64 && map->slot_count / 16 > map->entries.count) {
        free(map->slots);
        map->slots = NULL;
        map->slot_count = 0;
    } else if (map->slots) {
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    }
    map->entries.count = map->count = 0;
    buf_clear(&map->keys);
}

struct map_entry *map_find(const struct map *map, const void *key, size_t size)
{
    if (map->count == 0)
        return NULL;
    uint32_t slot = *find_slot(map, key, size, map_hash(key, size));
    return slot ? &map->entries.items[slot - 1] : NULL;
}

struct map_entry *map_add(struct map *map, const void *key, size_t size, bool *added)
{
    if (added)
        *added = false;
    if (size > UINT32_MAX ? !memory_exhausted()
                          : map->entries.count * 2 >= map->slot_count && !rebuild(map))
        return NULL;
    uint32_t hash = map_hash(key, size);
    uint32_t *slot = find_slot(map, key, size, hash);
    if (*slot)
        return &map->entries.items[*slot - 1];

    struct map_entry entry = {
        .key_offset = map->keys.size, .key_size = (uint32_t)size, .hash = hash};
    map->keys.failed = false;
    if (!buf_reserve(&map->keys, padded_size(size)) || !VEC_PUSH(&map->entries, entry))
        return NULL;
    buf_put(&map->keys, key, size);
    buf_put(&map->keys, &(uint64_t){0}, padded_size(size) - size);
    *slot = (uint32_t)map->entries.count;
    map->count++;
    if (added)
        *added = true;
    return &map->entries.items[*slot - 1];
}

void map_remove(struct map *map, struct map_entry *entry)
{
    entry->hash = 0;
    map->count--;
}

size_t map_memory(const struct map *map)
{
    return map->entries.capacity * sizeof(struct map_entry) + map->keys.capacity +
           map->slot_count * sizeof *map->slots;
}
