/* The layouts are those of the PE format and of the runtime's readytorun.h. */
#include "lib/clr/image.h"

#include "lib/base/cursor.h"

#define PE_MAGIC 0x4550
#define PE32_MAGIC 0x10b
#define PE64_MAGIC 0x20b
#define READY_TO_RUN_MAGIC 0x525452
#define METADATA_MAGIC 0x424a5342
#define CLR_HEADER_SIZE 72
#define DIRECTORY_EXPORTS 0
#define DIRECTORY_DEBUG 6
#define DIRECTORY_CLR 14
#define SECTION_FUNCTIONS 102
#define SECTION_EXCEPTIONS 104
#define SECTION_DEBUG_INFO 105
#define SECTION_COLD_PARTS 120

#define MAX_SECTIONS 64
#define MAX_CLAUSES 65536
#define INDEX_BLOCK 16

struct headers {
    uint32_t image_size;
    uint32_t exports;
    uint32_t clr;
    uint32_t debug;
    uint32_t debug_size;
    uint64_t file_sections;
    uint16_t file_section_count;
};

struct file_section {
    char name[8];
    uint32_t size;
    uint32_t offset;
    uint32_t file_size;
    uint32_t file_offset;
    uint8_t rest[16];
};

struct debug_row {
    uint32_t flags;
    uint32_t stamp;
    uint16_t major;
    uint16_t minor;
    uint32_t type;
    uint32_t size;
    uint32_t offset;
    uint32_t file_offset;
};

struct exception_row {
    uint32_t method_start;
    uint32_t clauses; /* they end where the next row's begin */
};

struct exception_clause {
    uint32_t flags;
    uint32_t try_start;
    uint32_t try_end;
    uint32_t handler_start;
    uint32_t handler_end;
    uint32_t class_or_filter;
};

struct cold_row {
    uint32_t cold_index;
    uint32_t hot_index;
};

static uint32_t directory_offset(struct cursor directories, size_t index)
{
    cursor_take(&directories, 8 * index);
    return cursor_u32(&directories);
}

static struct headers read_headers(struct clr_reader *reader, uint64_t base)
{
    uint8_t bytes[264]; /* the signature, the file header and the optional header */
    clr_require(reader, clr_u16(reader, base) == CLR_IMAGE_MAGIC);
    uint64_t address = base + clr_u32(reader, base + 60);
    clr_read(reader, address, bytes, sizeof bytes);
    struct cursor at = cursor_over(bytes, sizeof bytes);
    struct headers headers;
    uint32_t signature = cursor_u32(&at);
    cursor_u16(&at);
    headers.file_section_count = cursor_u16(&at);
    cursor_take(&at, 12);
    headers.file_sections = address + 24 + cursor_u16(&at);
    cursor_u16(&at);
    uint16_t magic = cursor_u16(&at);
    clr_require(reader, signature == PE_MAGIC && (magic == PE32_MAGIC || magic == PE64_MAGIC));
    cursor_take(&at, 54);
    headers.image_size = cursor_u32(&at);
    cursor_take(&at, magic == PE64_MAGIC ? 52 : 36);
    headers.exports = directory_offset(at, DIRECTORY_EXPORTS);
    headers.clr = directory_offset(at, DIRECTORY_CLR);
    headers.debug = directory_offset(at, DIRECTORY_DEBUG);
    cursor_u32(&at); /* a size follows each offset */
    headers.debug_size = directory_offset(at, DIRECTORY_DEBUG);
    return headers;
}

static uint64_t offset_in_file(struct clr_reader *reader, const struct headers *headers,
                               uint32_t offset)
{
    for (unsigned i = 0; clr_require(reader, i < headers->file_section_count); i++) {
        struct file_section section;
        clr_read(reader, headers->file_sections + i * sizeof section, &section, sizeof section);
        if (offset - section.offset < section.size)
            return (uint64_t)section.file_offset + (offset - section.offset);
    }
    return 0;
}

/* An assembly with no code of its own may lie in memory as it does in its file. */
static bool is_mapped(struct clr_reader trial, uint64_t base, const struct headers *headers)
{
    uint64_t header = base + headers->clr;
    return clr_u32(&trial, header) == CLR_HEADER_SIZE &&
           clr_u32(&trial, base + clr_u32(&trial, header + 8)) == METADATA_MAGIC;
}

uint64_t clr_image_metadata(struct clr_reader *reader, uint64_t base)
{
    struct headers headers = read_headers(reader, base);
    if (is_mapped(*reader, base, &headers))
        return base + clr_u32(reader, base + headers.clr + 8);
    uint64_t header = base + offset_in_file(reader, &headers, headers.clr);
    uint64_t root = base + offset_in_file(reader, &headers, clr_u32(reader, header + 8));
    clr_require(reader, clr_u32(reader, root) == METADATA_MAGIC);
    return root;
}

uint64_t clr_image_address(struct clr_reader *reader, uint64_t base, uint32_t offset)
{
    struct headers headers = read_headers(reader, base);
    return base +
           (is_mapped(*reader, base, &headers) ? offset : offset_in_file(reader, &headers, offset));
}

bool clr_image_debug_entry(struct clr_reader *reader, uint64_t base, uint32_t type, uint16_t minor,
                           struct clr_debug_entry *entry)
{
    struct headers headers = read_headers(reader, base);
    bool mapped = is_mapped(*reader, base, &headers);
    uint64_t rows =
        base + (mapped ? headers.debug : offset_in_file(reader, &headers, headers.debug));
    struct debug_row row;
    for (size_t i = 0; i < headers.debug_size / sizeof row && !reader->failed; i++) {
        clr_read(reader, rows + i * sizeof row, &row, sizeof row);
        *entry = (struct clr_debug_entry){base + (mapped ? row.offset : row.file_offset), row.size,
                                          row.stamp};
        if (row.type == type && row.minor == minor)
            return true;
    }
    return false;
}

/* An assembly's CLR header points to it; a composite image has it as its only export. */
static uint64_t find_native_header(struct clr_reader *reader, uint64_t base,
                                   const struct headers *headers)
{
    uint64_t header =
        base + (headers->exports != 0
                    ? clr_u32(reader, base + clr_u32(reader, base + headers->exports + 28))
                    : clr_u32(reader, base + headers->clr + 64));
    clr_require(reader, clr_u32(reader, header) == READY_TO_RUN_MAGIC);
    return header;
}

static void read_sections(struct clr_reader *reader, struct clr_image *image, uint64_t header)
{
    uint8_t bytes[MAX_SECTIONS * 12];
    size_t count = clr_u32(reader, header + 12);
    if (!clr_require(reader, count <= MAX_SECTIONS))
        return;
    clr_read(reader, header + 16, bytes, count * 12);
    for (struct cursor sections = cursor_over(bytes, count * 12); sections.left > 0;) {
        uint32_t type = cursor_u32(&sections);
        uint32_t offset = cursor_u32(&sections);
        uint32_t size = cursor_u32(&sections);
        struct sorted_table *table = type == SECTION_FUNCTIONS    ? &image->functions.rows
                                     : type == SECTION_EXCEPTIONS ? &image->exceptions
                                     : type == SECTION_COLD_PARTS ? &image->cold_parts
                                                                  : NULL;
        if (type == SECTION_DEBUG_INFO)
            image->debug_index = image->functions.base + offset;
        if (table && clr_require(reader, (uint64_t)offset + size <= image->size)) {
            table->address = image->functions.base + offset;
            table->count = size / table->row_size;
        }
    }
}

bool clr_image_init(struct clr_image *image, const struct clr_target *target, uint64_t base)
{
    struct clr_reader reader = {.target = target};
    struct headers headers = read_headers(&reader, base);
    *image = (struct clr_image){
        .size = headers.image_size,
        .functions = function_table_of(target, base, 0, 0),
        .exceptions = {.target = target, .row_size = sizeof(struct exception_row)},
        .cold_parts = {.target = target, .row_size = sizeof(struct cold_row)},
    };
    read_sections(&reader, image, find_native_header(&reader, base, &headers));
    return !reader.failed;
}

/* How far the handlers of the method in row `index` reach, from its start. */
static uint32_t handlers_end(const struct clr_image *image, uint32_t index,
                             const struct exception_row *row)
{
    struct exception_row next;
    if (!sorted_table_row(&image->exceptions, index + 1, &next) || next.clauses < row->clauses)
        return 0;
    struct sorted_table clauses = {
        .target = image->exceptions.target,
        .address = image->functions.base + row->clauses,
        .count = (uint32_t)MIN((next.clauses - row->clauses) / sizeof(struct exception_clause),
                               MAX_CLAUSES),
        .row_size = sizeof(struct exception_clause),
    };
    uint32_t end = 0;
    struct exception_clause clause;
    for (uint32_t i = 0; sorted_table_row(&clauses, i, &clause); i++)
        end = MAX(end, clause.handler_end);
    return end;
}

/* Both columns of the table ascend. */
static bool has_cold_part(const struct clr_image *image, uint32_t hot_index)
{
    struct sorted_table hot_column = image->cold_parts;
    hot_column.address += offsetof(struct cold_row, hot_index);
    uint32_t index;
    uint32_t row[2];
    return sorted_table_find(&hot_column, hot_index, &index, row) && row[0] == hot_index;
}

/* Widens a function to its whole method. Funclets follow the body, unless they are cold. */
static void include_funclets(const struct clr_image *image, struct runtime_function *function)
{
    const struct function_table *functions = &image->functions;
    uint32_t index;
    struct exception_row row;
    if (!sorted_table_find(&image->exceptions, function->begin, &index, &row))
        return;
    uint64_t end = (uint64_t)row.method_start + handlers_end(image, index, &row);
    struct runtime_function body;
    struct runtime_function last;
    if (end <= function->begin ||
        !function_table_find(functions, functions->base + row.method_start, &index, &body) ||
        has_cold_part(image, index) ||
        !function_table_find(functions, functions->base + end - 1, &index, &last))
        return;
    function->begin = body.begin;
    function->end = last.end;
}

bool clr_image_method(const struct clr_image *image, uint64_t address, uint64_t *start,
                      uint32_t *size)
{
    uint32_t index;
    struct runtime_function function;
    if (!function_table_find(&image->functions, address, &index, &function))
        return false;
    struct cold_row cold;
    if (!sorted_table_find(&image->cold_parts, index, &index, &cold))
        include_funclets(image, &function);
    else if (!function_table_row(&image->functions, cold.hot_index, &function))
        return false;
    *start = image->functions.base + function.begin;
    *size = function.end - function.begin;
    return function.begin < function.end && function.end <= image->size;
}

/* The low bits of its first byte say how many more a number has. */
static uint32_t take_number(struct clr_reader *reader, uint64_t *address)
{
    unsigned size = (unsigned)__builtin_ctzll(~clr_read_number(reader, *address, 1)) + 1;
    uint64_t bytes = clr_require(reader, size <= 5) ? clr_read_number(reader, *address, size) : 0;
    *address += size;
    return (uint32_t)(bytes >> (size == 5 ? 8 : size));
}

/* The runtime's NativeArray: each block of indexes has a binary tree. 0 for one that it lacks. */
static uint64_t find_item(struct clr_reader *reader, uint64_t array, uint32_t index)
{
    enum {
        HAS_LEFT = 1,
        HAS_RIGHT = 2
    };
    uint32_t header = take_number(reader, &array);
    size_t size = (size_t)1 << MIN(header % 4, 2);
    if (index >= header / 4)
        return 0;
    uint64_t node = array + clr_read_number(reader, array + index / INDEX_BLOCK * size, size);
    for (uint32_t bit = INDEX_BLOCK / 2; bit > 0; bit /= 2) {
        uint64_t next = node;
        uint32_t value = take_number(reader, &next);
        if (!(value & (index & bit ? HAS_RIGHT : HAS_LEFT)))
            return value == index % INDEX_BLOCK * 4 ? next : 0; /* the only item below a node */
        node = index & bit ? node + value / 4 : next;
    }
    return node;
}

uint64_t clr_image_debug_info(const struct clr_image *image, uint64_t start)
{
    struct clr_reader reader = {.target = image->exceptions.target};
    uint32_t index;
    struct runtime_function function;
    if (!image->debug_index || !function_table_find(&image->functions, start, &index, &function))
        return 0;
    uint64_t item = find_item(&reader, image->debug_index, index);
    uint64_t own = item;
    uint32_t back = item ? take_number(&reader, &own) : 0; /* to an equal one, which is shared */
    return reader.failed ? 0 : back ? item - back : own;
}
