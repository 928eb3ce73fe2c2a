#include "agent/runtime/mark_array.h"

#include "agent/runtime/runtime_image.h"

enum {
    BYTES_PER_BIT = 16,
    BYTES_PER_BYTE = 8 * BYTES_PER_BIT,
    SMALLEST_PAGE = 4096,
    LARGEST_PAGE = 65536,
};

/* The start of the collector's tables: card_table_info in dotnet/runtime. The marks come last. */
struct tables {
    uint64_t references, size, next;
    uint64_t lowest, highest;
    uint64_t bricks, bundles, marks;
};

static bool are_tables(uint64_t address, const struct tables *tables)
{
    uint64_t end = address + tables->size;
    return tables->lowest < tables->highest && tables->lowest % SMALLEST_PAGE == 0 &&
           address < tables->bricks && tables->bricks < tables->bundles &&
           tables->bundles < tables->marks && tables->marks < end &&
           end - tables->marks - (tables->highest - tables->lowest) / BYTES_PER_BYTE <=
               LARGEST_PAGE;
}

bool mark_array_find(struct mark_array *array, struct safe_reader *reader)
{
    size_t count;
    const uintptr_t *words = runtime_image_variables(&count);
    for (size_t i = 0; array->bits == 0 && i < count; i++) {
        uintptr_t address = words[i];
        struct tables tables;
        if (address > UINT32_MAX && address % SMALLEST_PAGE == 0 &&
            safe_reader_read(reader, address, &tables, sizeof tables) &&
            are_tables(address, &tables))
            *array = (struct mark_array){tables.marks, tables.lowest, tables.highest};
    }
    return array->bits != 0;
}

bool mark_array_read(const struct mark_array *array, struct safe_reader *reader, uint64_t object,
                     bool *is_marked)
{
    uint8_t byte;
    if (object < array->lowest || object >= array->highest ||
        !safe_reader_read(reader, array->bits + (object - array->lowest) / BYTES_PER_BYTE, &byte,
                          1))
        return false;
    *is_marked = byte >> (object / BYTES_PER_BIT % 8) & 1;
    return true;
}
