/* The layouts are those of ECMA-335, partition II, chapters 22 and 24. */
#include "lib/clr/metadata.h"

#include "lib/base/cursor.h"
#include "lib/clr/image.h"

#define MAX_COLUMNS 7
#define MAX_BLOB 65536
#define ALL_HEAPS 7
#define NESTED_VISIBILITY 6

enum table {
    MODULE = 0x00,
    TYPE_REF = 0x01,
    TYPE = 0x02,
    FIELD = 0x04,
    METHOD = 0x06,
    PARAMETER = 0x08,
    INTERFACE = 0x09,
    MEMBER_REF = 0x0a,
    SECURITY = 0x0e,
    SIGNATURE = 0x11,
    EVENT = 0x14,
    PROPERTY = 0x17,
    MODULE_REF = 0x1a,
    TYPE_SPEC = 0x1b,
    ASSEMBLY = 0x20,
    ASSEMBLY_REF = 0x23,
    FILES = 0x26,
    EXPORTED_TYPE = 0x27,
    RESOURCE = 0x28,
    NESTING = 0x29,
    GENERIC_PARAMETER = 0x2a,
    METHOD_SPEC = 0x2b,
    CONSTRAINT = 0x2c,
};

/* A column is a count of bytes, an offset into a heap, or a tagged row of one of some tables. */
#define HEAP(flag) ((flag) << 8)
#define TEXT HEAP(1)
#define GUID HEAP(2)
#define BLOB HEAP(4)
#define ROW(table) (UINT64_C(1) << (16 + (table)))
#define TAG(bits) (bits)
#define ANY_TYPE (TAG(2) | ROW(TYPE) | ROW(TYPE_REF) | ROW(TYPE_SPEC))
#define ANY_METHOD (TAG(1) | ROW(METHOD) | ROW(MEMBER_REF))
#define ANY_HOME (TAG(2) | ROW(FILES) | ROW(ASSEMBLY_REF) | ROW(EXPORTED_TYPE))
#define ANYTHING                                                                                   \
    (TAG(5) | ROW(MODULE) | ROW(TYPE_REF) | ROW(TYPE) | ROW(FIELD) | ROW(METHOD) |                 \
     ROW(PARAMETER) | ROW(INTERFACE) | ROW(MEMBER_REF) | ROW(SECURITY) | ROW(SIGNATURE) |          \
     ROW(EVENT) | ROW(PROPERTY) | ROW(MODULE_REF) | ROW(TYPE_SPEC) | ROW(ASSEMBLY) |               \
     ROW(ASSEMBLY_REF) | ROW(FILES) | ROW(EXPORTED_TYPE) | ROW(RESOURCE) |                         \
     ROW(GENERIC_PARAMETER) | ROW(METHOD_SPEC) | ROW(CONSTRAINT))

/* A table's place follows from the sizes of all before it. Compilers write none of the gaps. */
static const uint64_t columns[CLR_METADATA_TABLES][MAX_COLUMNS] = {
    [MODULE] = {2, TEXT, GUID, GUID, GUID},
    [TYPE_REF] = {TAG(2) | ROW(MODULE) | ROW(MODULE_REF) | ROW(ASSEMBLY_REF) | ROW(TYPE_REF), TEXT,
                  TEXT},
    [TYPE] = {4, TEXT, TEXT, ANY_TYPE, ROW(FIELD), ROW(METHOD)},
    [FIELD] = {2, TEXT, BLOB},
    [METHOD] = {8, TEXT, BLOB, ROW(PARAMETER)},
    [PARAMETER] = {4, TEXT},
    [INTERFACE] = {ROW(TYPE), ANY_TYPE},
    [MEMBER_REF] = {TAG(3) | ROW(TYPE) | ROW(TYPE_REF) | ROW(MODULE_REF) | ROW(METHOD) |
                        ROW(TYPE_SPEC),
                    TEXT, BLOB},
    [0x0b] = {2, TAG(2) | ROW(FIELD) | ROW(PARAMETER) | ROW(PROPERTY), BLOB},
    [0x0c] = {ANYTHING, TAG(3) | ROW(METHOD) | ROW(MEMBER_REF), BLOB},
    [0x0d] = {TAG(1) | ROW(FIELD) | ROW(PARAMETER), BLOB},
    [SECURITY] = {2, TAG(2) | ROW(TYPE) | ROW(METHOD) | ROW(ASSEMBLY), BLOB},
    [0x0f] = {6, ROW(TYPE)},
    [0x10] = {4, ROW(FIELD)},
    [SIGNATURE] = {BLOB},
    [0x12] = {ROW(TYPE), ROW(EVENT)},
    [EVENT] = {2, TEXT, ANY_TYPE},
    [0x15] = {ROW(TYPE), ROW(PROPERTY)},
    [PROPERTY] = {2, TEXT, BLOB},
    [0x18] = {2, ROW(METHOD), TAG(1) | ROW(EVENT) | ROW(PROPERTY)},
    [0x19] = {ROW(TYPE), ANY_METHOD, ANY_METHOD},
    [MODULE_REF] = {TEXT},
    [TYPE_SPEC] = {BLOB},
    [0x1c] = {2, TAG(1) | ROW(FIELD) | ROW(METHOD), TEXT, ROW(MODULE_REF)},
    [0x1d] = {4, ROW(FIELD)},
    [ASSEMBLY] = {16, BLOB, TEXT, TEXT},
    [ASSEMBLY_REF] = {12, BLOB, TEXT, TEXT, BLOB},
    [FILES] = {4, TEXT, BLOB},
    [EXPORTED_TYPE] = {8, TEXT, TEXT, ANY_HOME},
    [RESOURCE] = {8, TEXT, ANY_HOME},
    [NESTING] = {ROW(TYPE), ROW(TYPE)},
    [GENERIC_PARAMETER] = {4, TAG(1) | ROW(TYPE) | ROW(METHOD), TEXT},
    [METHOD_SPEC] = {ANY_METHOD, BLOB},
};

_Static_assert(METHOD_SPEC + 1 == CLR_METADATA_TABLES, "the tables that are located");

/* The columns that are read. */
enum {
    NAME = 1,
    TYPE_FLAGS = 0,
    TYPE_NAMESPACE = 2,
    TYPE_FIRST_FIELD = 4,
    TYPE_FIRST_METHOD = 5,
    FIELD_SIGNATURE = 2,
    METHOD_SIGNATURE = 2,
    ASSEMBLY_NAME = 2,
    NESTING_INNER = 0,
    NESTING_OUTER = 1
};

/* A piece of an editable table or heap. The first is a word into the runtime's StgPool. */
struct segment {
    uint64_t bytes;
    uint64_t next;
    uint32_t capacity;
    uint32_t used;
};

static uint32_t column_size(const struct clr_metadata *metadata, uint64_t column)
{
    uint8_t number = (uint8_t)column;
    if (column == number)
        return number;
    bool wide = metadata->all_wide || (uint8_t)(column >> 8) & metadata->wide_heaps;
    for (uint64_t tables = column >> 16; tables != 0; tables &= tables - 1)
        wide |= metadata->row_counts[__builtin_ctzll(tables)] >> (16 - number) != 0;
    return wide ? 4 : 2;
}

static uint64_t column_offset(const struct clr_metadata *metadata, enum table table,
                              unsigned column)
{
    uint64_t offset = 0;
    for (unsigned i = 0; i < column; i++)
        offset += column_size(metadata, columns[table][i]);
    return offset;
}

/* Returns the size of the header. An editable one has a count also for each absent table. */
static size_t read_counts(struct clr_metadata *metadata, uint64_t address)
{
    uint8_t bytes[24 + sizeof metadata->row_counts];
    clr_read(metadata->reader, address, bytes, sizeof bytes);
    struct cursor header = cursor_over(bytes, sizeof bytes);
    cursor_take(&header, 6);
    metadata->wide_heaps = (uint8_t)cursor_u16(&header) & ALL_HEAPS;
    uint64_t present = cursor_u64(&header) | (metadata->is_editable ? UINT64_MAX : 0);
    cursor_u64(&header);
    for (unsigned table = 0; table < COUNT_OF(metadata->row_counts); table++)
        metadata->row_counts[table] = present >> table & 1 ? cursor_u32(&header) : 0;
    return sizeof bytes - header.left;
}

static void find_tables(struct clr_metadata *metadata, uint64_t stream)
{
    uint64_t address = stream + read_counts(metadata, stream);
    for (unsigned table = 0; table < CLR_METADATA_TABLES; table++) {
        clr_require(metadata->reader, metadata->row_counts[table] == 0 || columns[table][0] != 0);
        metadata->tables[table] = address;
        address += metadata->row_counts[table] * column_offset(metadata, table, MAX_COLUMNS);
    }
}

static void open_stored(struct clr_metadata *metadata, uint64_t root)
{
    uint8_t bytes[256];
    clr_read(metadata->reader, root, bytes, sizeof bytes);
    struct cursor header = cursor_over(bytes, sizeof bytes);
    cursor_take(&header, 12);
    cursor_take(&header, (size_t)cursor_u32(&header) + 2); /* the version, and flags */
    uint64_t tables = 0;
    for (unsigned left = cursor_u16(&header); left > 0; left--) {
        uint64_t stream = root + cursor_u32(&header);
        cursor_u32(&header);
        size_t length = strnlen((const char *)header.at, header.left);
        const char *name = (const char *)cursor_take(&header, length / 4 * 4 + 4);
        if (!name)
            break;
        if (strcmp(name, "#~") == 0)
            tables = stream;
        else if (strcmp(name, "#Strings") == 0)
            metadata->texts = stream;
        else if (strcmp(name, "#Blob") == 0)
            metadata->blobs = stream;
    }
    clr_require(metadata->reader, tables != 0 && metadata->texts != 0);
    find_tables(metadata, tables);
}

/* The runtime widens all columns at once. Its own size of a row tells whether it has. */
static void open_editable(struct clr_metadata *metadata, const uint32_t *at, uint64_t store)
{
    enum {
        DEFINITIONS_AFTER_COUNT = 8,
        DEFINITION_SIZE = 16,
        DEFINITION_ROW_SIZE = 10
    };
    metadata->is_editable = true;
    read_counts(metadata, store + at[CLR_STORE_SCHEMA]);
    for (unsigned table = 0; table < CLR_METADATA_TABLES; table++)
        metadata->tables[table] =
            store + at[CLR_STORE_TABLES] + (uint64_t)table * at[CLR_STORE_TABLE_SIZE];
    metadata->texts = store + at[CLR_STORE_TEXTS];
    metadata->blobs = store + at[CLR_STORE_BLOBS];
    uint64_t definitions = store + at[CLR_STORE_TABLE_COUNT] + DEFINITIONS_AFTER_COUNT;
    uint16_t size = clr_u16(metadata->reader,
                            definitions + (uint64_t)TYPE * DEFINITION_SIZE + DEFINITION_ROW_SIZE);
    metadata->all_wide = size != column_offset(metadata, TYPE, MAX_COLUMNS);
    clr_require(metadata->reader, size == column_offset(metadata, TYPE, MAX_COLUMNS));
}

void clr_metadata_open(struct clr_metadata *metadata, const struct clr *clr,
                       struct clr_reader *reader, uint64_t module)
{
    *metadata = (struct clr_metadata){.reader = reader, .module = module};
    uint64_t file = clr_follow(clr, reader, module, CLR_MODULE_FILE);
    if (clr_u32(reader, file + clr->layout.at[CLR_FILE_IS_EDITABLE])) {
        uint64_t importer = clr_follow(clr, reader, file, CLR_FILE_IMPORTER);
        open_editable(metadata, clr->layout.at,
                      clr_follow(clr, reader, importer, CLR_IMPORTER_STORE));
        return;
    }
    uint64_t image = clr_follow(clr, reader, file, CLR_FILE_IMAGE);
    uint64_t loaded = clr_follow(clr, reader, image, CLR_IMAGE_LOADED);
    metadata->base = clr_follow(clr, reader, loaded, CLR_LOADED_BASE);
    open_stored(metadata, clr_image_metadata(reader, metadata->base));
}

/* The address of an offset into a table or a heap. */
static uint64_t locate(const struct clr_metadata *metadata, uint64_t pool, uint64_t offset)
{
    if (!metadata->is_editable)
        return pool + offset;
    struct segment segment = {.next = pool + sizeof pool};
    do {
        offset -= segment.used;
        clr_read(metadata->reader, segment.next, &segment, sizeof segment);
    } while (offset >= segment.used && clr_require(metadata->reader, segment.next != 0));
    return segment.bytes + offset;
}

/* Rows count from 1. */
static uint32_t read_cell(const struct clr_metadata *metadata, enum table table, uint32_t row,
                          unsigned column)
{
    if (!clr_require(metadata->reader, row - 1 < metadata->row_counts[table]))
        return 0;
    uint64_t address = locate(metadata, metadata->tables[table],
                              (row - 1) * column_offset(metadata, table, MAX_COLUMNS));
    return (uint32_t)clr_read_number(metadata->reader,
                                     address + column_offset(metadata, table, column),
                                     column_size(metadata, columns[table][column]));
}

static void put_text(const struct clr_metadata *metadata, enum table table, uint32_t row,
                     unsigned column, struct buf *out)
{
    uint32_t offset = read_cell(metadata, table, row, column);
    if (offset != 0)
        clr_read_text(metadata->reader, locate(metadata, metadata->texts, offset), 1, out);
}

void clr_metadata_put_type(const struct clr_metadata *metadata, uint32_t row, bool is_reference,
                           struct buf *out)
{
    enum table table = is_reference ? TYPE_REF : TYPE;
    size_t before = out->size;
    put_text(metadata, table, row, TYPE_NAMESPACE, out);
    if (out->size > before)
        buf_put_u8(out, '.');
    put_text(metadata, table, row, NAME, out);
}

void clr_metadata_put_method(const struct clr_metadata *metadata, uint32_t row, struct buf *out)
{
    put_text(metadata, METHOD, row, NAME, out);
}

void clr_metadata_put_field(const struct clr_metadata *metadata, uint32_t row, struct buf *out)
{
    put_text(metadata, FIELD, row, NAME, out);
}

void clr_metadata_put_callee(const struct clr_metadata *metadata, uint32_t token, struct buf *out)
{
    enum table table = token >> 24;
    uint32_t row = token & 0xffffff;
    if (table == METHOD_SPEC) {
        uint32_t generic = read_cell(metadata, METHOD_SPEC, row, 0);
        table = generic % 2 ? MEMBER_REF : METHOD;
        row = generic / 2;
    }
    if (clr_require(metadata->reader, table == METHOD || table == MEMBER_REF))
        put_text(metadata, table, row, NAME, out);
}

uint32_t clr_metadata_body(const struct clr_metadata *metadata, uint32_t method)
{
    return read_cell(metadata, METHOD, method, 0);
}

void clr_metadata_put_assembly(const struct clr_metadata *metadata, struct buf *out)
{
    put_text(metadata, ASSEMBLY, 1, ASSEMBLY_NAME, out);
}

/* An editable table is not kept sorted, and its newest rows are the likeliest. */
uint32_t clr_metadata_outer_type(const struct clr_metadata *metadata, uint32_t type)
{
    if (!(read_cell(metadata, TYPE, type, TYPE_FLAGS) & NESTED_VISIBILITY))
        return 0;
    uint32_t low = 0;
    for (uint32_t high = metadata->row_counts[NESTING];
         clr_require(metadata->reader, low < high);) {
        uint32_t middle = metadata->is_editable ? high - 1 : low + (high - low) / 2;
        uint32_t inner = read_cell(metadata, NESTING, middle + 1, NESTING_INNER);
        if (inner == type)
            return read_cell(metadata, NESTING, middle + 1, NESTING_OUTER);
        if (inner < type && !metadata->is_editable)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* A type's rows of another table go on until the next type's. */
static struct clr_rows read_rows(const struct clr_metadata *metadata, uint32_t type,
                                 unsigned column, enum table table)
{
    uint32_t first = read_cell(metadata, TYPE, type, column);
    uint32_t end = type == metadata->row_counts[TYPE] ? metadata->row_counts[table] + 1
                                                      : read_cell(metadata, TYPE, type + 1, column);
    return (struct clr_rows){first, end > first ? end - first : 0};
}

struct clr_rows clr_metadata_fields(const struct clr_metadata *metadata, uint32_t type)
{
    return read_rows(metadata, type, TYPE_FIRST_FIELD, FIELD);
}

struct clr_rows clr_metadata_methods(const struct clr_metadata *metadata, uint32_t type)
{
    return read_rows(metadata, type, TYPE_FIRST_METHOD, METHOD);
}

bool clr_metadata_may_own(const struct clr_metadata *metadata, uint32_t type, uint32_t method)
{
    if (metadata->is_editable)
        return true;
    struct clr_rows rows = clr_metadata_methods(metadata, type);
    return method - rows.first < rows.count;
}

uint32_t clr_metadata_number(struct cursor *bytes)
{
    uint32_t value = cursor_u8(bytes);
    unsigned more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    if (more > 0)
        value &= 0x3f;
    for (; more > 0; more--)
        value = value << 8 | cursor_u8(bytes);
    return value;
}

static struct clr_blob read_blob(const struct clr_metadata *metadata, uint32_t offset)
{
    uint64_t address = locate(metadata, metadata->blobs, offset);
    uint8_t bytes[4] = {(uint8_t)clr_read_number(metadata->reader, address, 1)};
    if (bytes[0] >= 0x80)
        clr_read(metadata->reader, address, bytes, sizeof bytes);
    struct cursor header = cursor_over(bytes, sizeof bytes);
    uint32_t size = clr_metadata_number(&header);
    return (struct clr_blob){address + sizeof bytes - header.left, size};
}

struct clr_blob clr_metadata_signature(const struct clr_metadata *metadata, uint32_t method)
{
    return read_blob(metadata, read_cell(metadata, METHOD, method, METHOD_SIGNATURE));
}

struct clr_blob clr_metadata_field_signature(const struct clr_metadata *metadata, uint32_t field)
{
    return read_blob(metadata, read_cell(metadata, FIELD, field, FIELD_SIGNATURE));
}

struct clr_blob clr_metadata_type_spec(const struct clr_metadata *metadata, uint32_t row)
{
    return read_blob(metadata, read_cell(metadata, TYPE_SPEC, row, 0));
}
