/* The layouts are those of PortablePdb-Metadata.md in dotnet/runtime, on top of ECMA-335. */
#include "cli/symbols/pdb.h"

#include "lib/clr/metadata.h"

#define METADATA_MAGIC 0x424a5342
#define MAX_COLUMNS 5
#define MAX_PATH 4096
#define GUID_SIZE 16
#define OWNER_TAG_BITS 5
#define METHOD_TAG 0
#define DOCUMENT_TAG 22
/* The tables whose rows can have custom information. */
#define OWNERS UINT64_C(0x3d1dc90c924757)

enum table {
    METHOD = 0x06,
    DOCUMENT = 0x30,
    METHOD_POINTS,
    SCOPE,
    VARIABLE,
    CONSTANT,
    IMPORTS,
    STATE_MACHINE,
    CUSTOM,
};

/* A column is a count of bytes, an offset into a heap, a table's row, or a row of any owner. */
enum {
    HEAP = 0x100,
    TEXT = HEAP | 1,
    GUID = HEAP | 2,
    BLOB = HEAP | 4,
    ROW = 0x200,
    OWNER = 0x400,
};

static const uint16_t columns[CUSTOM + 1][MAX_COLUMNS] = {
    [DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [METHOD_POINTS] = {ROW | DOCUMENT, BLOB},
    [SCOPE] = {ROW | METHOD, ROW | IMPORTS, ROW | VARIABLE, ROW | CONSTANT, 8},
    [VARIABLE] = {4, TEXT},
    [CONSTANT] = {TEXT, BLOB},
    [IMPORTS] = {ROW | IMPORTS, BLOB},
    [STATE_MACHINE] = {ROW | METHOD, ROW | METHOD},
    [CUSTOM] = {OWNER, GUID, BLOB},
};

/* The columns that are read. */
enum {
    DOCUMENT_NAME = 0,
    DOCUMENT_HASH = 2,
    POINTS_DOCUMENT = 0,
    POINTS_BLOB = 1,
    MACHINE_MOVE_NEXT = 0,
    MACHINE_KICKOFF = 1,
    CUSTOM_OWNER = 0,
    CUSTOM_KIND = 1,
    CUSTOM_VALUE = 2,
};

/* 54FD2AC5-E925-401A-9C2A-F94F171072F8 */
static const uint8_t async_steps[GUID_SIZE] = {0xc5, 0x2a, 0xfd, 0x54, 0x25, 0xe9, 0x1a, 0x40,
                                               0x9c, 0x2a, 0xf9, 0x4f, 0x17, 0x10, 0x72, 0xf8};

/* 0E8A571B-6926-466E-B4AD-8AB04611F5FE */
static const uint8_t embedded_source[GUID_SIZE] = {0x1b, 0x57, 0x8a, 0x0e, 0x26, 0x69, 0x6e, 0x46,
                                                   0xb4, 0xad, 0x8a, 0xb0, 0x46, 0x11, 0xf5, 0xfe};

static size_t column_size(const struct pdb *pdb, uint16_t column)
{
    uint8_t number = (uint8_t)column;
    if (column == number)
        return number;
    bool wide = (column & HEAP && pdb->wide_heaps & number) ||
                (column & ROW && pdb->row_counts[number] > UINT16_MAX);
    for (uint64_t tables = column == OWNER ? OWNERS : 0; tables != 0; tables &= tables - 1)
        wide |= pdb->row_counts[__builtin_ctzll(tables)] > UINT16_MAX >> OWNER_TAG_BITS;
    return wide ? 4 : 2;
}

static size_t column_offset(const struct pdb *pdb, enum table table, unsigned column)
{
    size_t offset = 0;
    for (unsigned i = 0; i < column; i++)
        offset += column_size(pdb, columns[table][i]);
    return offset;
}

/* Rows count from 1, and one that is not there has zeros. */
static uint32_t read_cell(const struct pdb *pdb, enum table table, uint32_t row, unsigned column)
{
    struct cursor rows = pdb->tables[table - DOCUMENT];
    cursor_take(&rows, (size_t)(row - 1) * column_offset(pdb, table, MAX_COLUMNS) +
                           column_offset(pdb, table, column));
    return column_size(pdb, columns[table][column]) == 2 ? cursor_u16(&rows) : cursor_u32(&rows);
}

static struct cursor read_blob(const struct pdb *pdb, uint32_t offset)
{
    struct cursor heap = pdb->blobs;
    cursor_take(&heap, offset);
    uint32_t size = clr_metadata_number(&heap);
    return cursor_split(&heap, size);
}

static struct cursor find_stream(struct cursor file, const char *wanted)
{
    struct cursor header = file;
    bool is_metadata = cursor_u32(&header) == METADATA_MAGIC;
    cursor_take(&header, 8);
    cursor_take(&header, (size_t)cursor_u32(&header) + 2); /* the version, and flags */
    for (unsigned left = cursor_u16(&header); is_metadata && left > 0; left--) {
        uint32_t offset = cursor_u32(&header);
        uint32_t size = cursor_u32(&header);
        size_t length = header.failed ? 0 : strnlen((const char *)header.at, header.left);
        const char *name = (const char *)cursor_take(&header, length / 4 * 4 + 4);
        if (name && strcmp(name, wanted) == 0) {
            cursor_take(&file, offset);
            return cursor_split(&file, size);
        }
    }
    return (struct cursor){.failed = true};
}

static void read_counts(struct pdb *pdb, uint64_t tables, struct cursor *counts)
{
    for (; tables != 0; tables &= tables - 1)
        pdb->row_counts[__builtin_ctzll(tables)] = cursor_u32(counts);
}

bool pdb_open(struct pdb *pdb, struct cursor bytes)
{
    *pdb = (struct pdb){.blobs = find_stream(bytes, "#Blob"), .guids = find_stream(bytes, "#GUID")};
    struct cursor own = find_stream(bytes, "#Pdb");
    cursor_copy(&own, pdb->id, sizeof pdb->id);
    cursor_u32(&own); /* the entry point */
    read_counts(pdb, cursor_u64(&own), &own);

    struct cursor tables = find_stream(bytes, "#~");
    cursor_take(&tables, 6);
    pdb->wide_heaps = (uint8_t)cursor_u16(&tables);
    uint64_t present = cursor_u64(&tables);
    cursor_u64(&tables);
    read_counts(pdb, present, &tables);
    for (unsigned table = DOCUMENT; table <= CUSTOM; table++)
        pdb->tables[table - DOCUMENT] =
            cursor_split(&tables, pdb->row_counts[table] * column_offset(pdb, table, MAX_COLUMNS));
    return !own.failed && !tables.failed && present % (UINT64_C(1) << DOCUMENT) == 0;
}

/* The sign is rotated into the lowest bit, of 7, 14 or 29. */
static uint32_t read_signed(struct cursor *bytes)
{
    size_t before = bytes->left;
    uint32_t value = clr_metadata_number(bytes);
    size_t size = before - bytes->left;
    return (value >> 1) - (value & 1 ? 1U << (size == 1 ? 6 : size == 2 ? 13 : 28) : 0);
}

static struct pdb_line find_point(const struct pdb *pdb, uint32_t method, uint32_t wanted)
{
    struct cursor points = read_blob(pdb, read_cell(pdb, METHOD_POINTS, method, POINTS_BLOB));
    uint32_t document = read_cell(pdb, METHOD_POINTS, method, POINTS_DOCUMENT);
    clr_metadata_number(&points); /* the signature of its locals */
    if (document == 0)
        document = clr_metadata_number(&points);
    struct pdb_line found = {0};
    uint64_t offset = 0;
    for (bool is_first = true; points.left > 0; is_first = false) {
        uint32_t step = clr_metadata_number(&points);
        if (step == 0 && !is_first) {
            document = clr_metadata_number(&points);
            continue;
        }
        offset += step;
        if (offset > wanted && found.line != 0)
            break;
        uint32_t lines = clr_metadata_number(&points);
        uint32_t width = clr_metadata_number(&points);
        if (lines == 0 && width == 0) /* hidden */
            continue;
        found.line += found.line ? read_signed(&points) : clr_metadata_number(&points);
        found.document = document;
        clr_metadata_number(&points); /* the column */
    }
    return points.failed ? (struct pdb_line){0} : found;
}

static uint32_t method_row(uint32_t token)
{
    return token >> 24 == METHOD ? token & 0xffffff : 0;
}

/* An async method or an iterator only starts its state machine, which has all of its lines. */
struct pdb_line pdb_line_at(const struct pdb *pdb, uint32_t token, uint32_t il_offset)
{
    uint32_t method = method_row(token);
    struct pdb_line found = find_point(pdb, method, il_offset);
    for (uint32_t row = 1; found.line == 0 && row <= pdb->row_counts[STATE_MACHINE]; row++) {
        if (read_cell(pdb, STATE_MACHINE, row, MACHINE_KICKOFF) == method)
            return find_point(pdb, read_cell(pdb, STATE_MACHINE, row, MACHINE_MOVE_NEXT), 0);
    }
    return found;
}

/* The table is sorted by owner. */
static struct cursor find_custom(const struct pdb *pdb, uint32_t owner_row, uint32_t tag,
                                 const uint8_t *kind)
{
    uint32_t owner = owner_row << OWNER_TAG_BITS | tag;
    uint32_t before = 0;
    for (uint32_t high = pdb->row_counts[CUSTOM]; before < high;) {
        uint32_t middle = before + (high - before) / 2;
        if (read_cell(pdb, CUSTOM, middle + 1, CUSTOM_OWNER) < owner)
            before = middle + 1;
        else
            high = middle;
    }
    for (uint32_t row = before + 1; owner && read_cell(pdb, CUSTOM, row, CUSTOM_OWNER) == owner;
         row++) {
        struct cursor guids = pdb->guids;
        cursor_take(&guids, (size_t)(read_cell(pdb, CUSTOM, row, CUSTOM_KIND) - 1) * GUID_SIZE);
        const uint8_t *guid = cursor_take(&guids, GUID_SIZE);
        if (guid && memcmp(guid, kind, GUID_SIZE) == 0)
            return read_blob(pdb, read_cell(pdb, CUSTOM, row, CUSTOM_VALUE));
    }
    return (struct cursor){.failed = true};
}

struct pdb_line pdb_await_line(const struct pdb *pdb, uint32_t token, uint32_t number)
{
    struct cursor steps = find_custom(pdb, method_row(token), METHOD_TAG, async_steps);
    cursor_u32(&steps); /* where its catch handler is */
    for (uint32_t i = 0; steps.left > 0; i++) {
        uint32_t yield_offset = cursor_u32(&steps);
        cursor_u32(&steps); /* where it resumes, and in which method */
        clr_metadata_number(&steps);
        if (i == number && !steps.failed)
            return find_point(pdb, method_row(token), yield_offset);
    }
    return (struct pdb_line){0};
}

struct cursor pdb_put_document(const struct pdb *pdb, uint32_t document, struct buf *path)
{
    struct cursor parts = read_blob(pdb, read_cell(pdb, DOCUMENT, document, DOCUMENT_NAME));
    uint8_t separator = cursor_u8(&parts);
    while (parts.left > 0 && path->size < MAX_PATH) {
        struct cursor part = read_blob(pdb, clr_metadata_number(&parts));
        buf_put(path, part.at, MIN(part.left, MAX_PATH));
        if (separator && parts.left > 0)
            buf_put_u8(path, separator);
    }
    return read_blob(pdb, read_cell(pdb, DOCUMENT, document, DOCUMENT_HASH));
}

struct cursor pdb_embedded_source(const struct pdb *pdb, uint32_t document)
{
    return find_custom(pdb, document, DOCUMENT_TAG, embedded_source);
}
