#include "agent/code/managed_index.h"

static void remove_from_pages(struct code_index *index, const struct managed_code *code,
                              uint64_t first, uint64_t last)
{
    for (uint64_t number = first; number <= last; number++) {
        struct map_entry *entry = map_find_u64(&index->pages, number);
        struct code_page *page = entry ? entry->pointer : NULL;
        for (uint32_t i = 0; page && i < page->count; i++) {
            if (page->codes[i] == code) {
                page->codes[i] = page->codes[--page->count];
                break;
            }
        }
        if (entry && (!page || page->count == 0)) {
            free(page);
            map_remove(&index->pages, entry);
        }
    }
}

static bool add_to_page(struct code_index *index, struct managed_code *code, uint64_t number)
{
    struct map_entry *entry = map_add_u64(&index->pages, number, NULL);
    if (!entry)
        return false;
    struct code_page *page = entry->pointer;
    uint32_t count = page ? page->count : 0;
    if (!page || count == page->capacity) {
        uint32_t capacity = count + count / 2 + 2;
        page = realloc(page, sizeof *page + capacity * sizeof page->codes[0]);
        if (!page)
            return false;
        page->capacity = capacity;
        entry->pointer = page;
    }
    page->codes[count] = code;
    page->count = count + 1;
    return true;
}

static bool add_to_pages(struct code_index *index, struct managed_code *code, uint64_t first)
{
    for (uint64_t number = first; number <= code_last_page(code); number++) {
        if (!add_to_page(index, code, number)) {
            remove_from_pages(index, code, first, number);
            return false;
        }
    }
    return true;
}

bool code_index_add(struct code_index *index, struct managed_code *code)
{
    return add_to_pages(index, code, code_first_page(code));
}

bool code_index_grow(struct code_index *index, struct managed_code *code, uint32_t size)
{
    uint32_t old_size = code->size;
    uint64_t first_new_page = code_last_page(code) + 1;
    code->size = MAX(size, old_size);
    if (add_to_pages(index, code, first_new_page))
        return true;
    code->size = old_size;
    return false;
}

void code_index_remove(struct code_index *index, const struct managed_code *code)
{
    remove_from_pages(index, code, code_first_page(code), code_last_page(code));
}

const struct code_page *code_index_page(const struct code_index *index, uint64_t page)
{
    static const struct code_page empty;
    const struct map_entry *entry = map_find_u64(&index->pages, page);
    return entry ? entry->pointer : &empty;
}

static bool starts_in(const struct code_index *index, const struct map_entry *entry,
                      const struct managed_code *code)
{
    return code_first_page(code) == *(const uint64_t *)map_key(&index->pages, entry);
}

void code_index_each(struct code_index *index, void (*visit)(struct managed_code *, void *),
                     void *context)
{
    MAP_FOREACH (entry, &index->pages) {
        struct code_page *page = entry->pointer;
        for (uint32_t i = 0; i < page->count; i++)
            if (starts_in(index, entry, page->codes[i]))
                visit(page->codes[i], context);
    }
}

void managed_code_free(struct managed_code *code)
{
    if (code)
        free(code->places);
    free(code);
}

void code_index_release(struct code_index *index)
{
    /* First each piece is left in one page only, so that none is looked at after it is freed. */
    MAP_FOREACH (entry, &index->pages) {
        struct code_page *page = entry->pointer;
        for (uint32_t i = 0; i < page->count; i++)
            if (!starts_in(index, entry, page->codes[i]))
                page->codes[i] = NULL;
    }
    MAP_FOREACH (entry, &index->pages) {
        struct code_page *page = entry->pointer;
        for (uint32_t i = 0; i < page->count; i++)
            managed_code_free(page->codes[i]);
        free(page);
    }
    map_release(&index->pages);
}
