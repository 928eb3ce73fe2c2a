/* The layouts are those of PE-COFF.md and of Microsoft.NET.HostModel's Manifest, in dotnet/runtime.
 */
#include "cli/symbols/pdb_containers.h"

#define ZLIB_CONST
#include <zlib.h>

#define PE_MAGIC 0x4550
#define PE64_MAGIC 0x20b
#define DEBUG_EMBEDDED_PDB 17
#define EMBEDDED_MAGIC 0x4244504d
#define MAX_UNPACKED (512U << 20)
#define DEFLATE_BEST_RATIO 1032

/* It follows the manifest's offset in the host. */
static const uint8_t bundle_mark[] = {0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38,
                                      0x72, 0x7b, 0x93, 0x02, 0x14, 0xd7, 0xa0, 0x32};

static struct cursor part_of(struct cursor whole, uint64_t offset, uint64_t size)
{
    cursor_take(&whole, offset);
    return cursor_split(&whole, size);
}

static bool unpack(struct cursor packed, uint64_t size, struct buf *out)
{
    z_stream stream = {.next_in = packed.at, .avail_in = (uInt)packed.left};
    buf_clear(out);
    if (size == 0 || size > MIN(MAX_UNPACKED, packed.left * DEFLATE_BEST_RATIO) ||
        inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    buf_reserve(out, size);
    stream.next_out = out->data;
    stream.avail_out = (uInt)size;
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size = stream.total_out;
    inflateEnd(&stream);
    return is_whole;
}

static struct cursor find_debug_entries(struct cursor file)
{
    struct cursor at = part_of(file, 60, sizeof(uint32_t));
    uint32_t start = cursor_u32(&at);
    at = file;
    cursor_take(&at, start);
    bool is_image = cursor_u32(&at) == PE_MAGIC;
    cursor_u16(&at);
    unsigned sections = cursor_u16(&at);
    cursor_take(&at, 12);
    size_t optional_size = cursor_u16(&at);
    cursor_u16(&at);
    struct cursor optional = cursor_split(&at, optional_size);
    cursor_take(&optional, cursor_u16(&optional) == PE64_MAGIC ? 158 : 142);
    uint32_t address = cursor_u32(&optional);
    uint32_t size = cursor_u32(&optional);
    for (; is_image && sections > 0 && !at.failed; sections--) {
        struct cursor section = part_of(cursor_split(&at, 40), 12, 12);
        uint32_t within = address - cursor_u32(&section);
        if (within < cursor_u32(&section))
            return part_of(file, (uint64_t)cursor_u32(&section) + within, size);
    }
    return (struct cursor){.failed = true};
}

bool assembly_unpack_pdb(struct cursor assembly, struct buf *pdb)
{
    for (struct cursor entries = find_debug_entries(assembly); entries.left > 0;) {
        cursor_take(&entries, 12);
        uint32_t type = cursor_u32(&entries);
        uint32_t size = cursor_u32(&entries);
        cursor_u32(&entries);
        struct cursor data = part_of(assembly, cursor_u32(&entries), size);
        if (type == DEBUG_EMBEDDED_PDB && cursor_u32(&data) == EMBEDDED_MAGIC) {
            size = cursor_u32(&data);
            return unpack(data, size, pdb);
        }
    }
    return false;
}

uint64_t bundle_find_manifest(struct cursor file)
{
    struct cursor start = file;
    const uint8_t *magic = cursor_take(&start, sizeof(uint64_t));
    const uint8_t *mark = magic && memcmp(magic, "\177ELF", 4) == 0
                              ? memmem(start.at, start.left, bundle_mark, sizeof bundle_mark)
                              : NULL;
    struct cursor offset = cursor_over(mark ? mark - sizeof(uint64_t) : NULL, mark ? 8 : 0);
    return cursor_u64(&offset);
}

struct cursor bundle_find_file(struct cursor bundle, uint64_t manifest, const char *name,
                               struct buf *room)
{
    struct cursor at = bundle;
    cursor_take(&at, manifest);
    uint32_t version = cursor_u32(&at);
    cursor_u32(&at);
    uint32_t count = cursor_u32(&at);
    cursor_take(&at, cursor_varuint(&at)); /* its id */
    cursor_take(&at, version >= 2 ? 40 : 0);
    for (; count > 0 && !at.failed; count--) {
        uint64_t offset = cursor_u64(&at);
        uint64_t size = cursor_u64(&at);
        uint64_t packed_size = version >= 6 ? cursor_u64(&at) : 0;
        cursor_u8(&at); /* its type */
        if (!cursor_equals(cursor_split(&at, cursor_varuint(&at)), name))
            continue;
        if (packed_size == 0)
            return part_of(bundle, offset, size);
        if (unpack(part_of(bundle, offset, packed_size), size, room))
            return cursor_over(room->data, room->size);
        break;
    }
    return (struct cursor){.failed = true};
}
