/* The layouts are those of PE-COFF.md and of Microsoft.NET.HostModel's Manifest, in dotnet/runtime.
 */
#include "cli/symbols/pdb_containers.h"

#define ZLIB_CONST
#include <zlib.h>

#include "lib/clr/image.h"

#define DEBUG_EMBEDDED_PDB 17
#define EMBEDDED_VERSION 0x100
#define EMBEDDED_MAGIC 0x4244504d
#define MAX_UNPACKED (512U << 20)
#define DEFLATE_BEST_RATIO 1032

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

static bool read_part(void *whole, uint64_t offset, void *to, size_t size)
{
    struct cursor part = part_of(*(const struct cursor *)whole, offset, size);
    cursor_copy(&part, to, size);
    return !part.failed;
}

bool assembly_unpack_pdb(struct cursor assembly, struct buf *pdb)
{
    const struct clr_target file = {read_part, &assembly, false};
    struct clr_reader reader = {.target = &file};
    struct clr_debug_entry entry;
    if (!clr_image_debug_entry(&reader, 0, DEBUG_EMBEDDED_PDB, EMBEDDED_VERSION, &entry))
        return false;
    struct cursor data = part_of(assembly, entry.address, entry.size);
    bool is_pdb = cursor_u32(&data) == EMBEDDED_MAGIC;
    uint32_t size = cursor_u32(&data);
    return is_pdb && unpack(data, size, pdb);
}

struct cursor bundle_find_file(struct cursor bundle, uint64_t header, const char *name,
                               struct buf *room)
{
    struct cursor at = bundle;
    cursor_take(&at, header);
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

struct cursor source_unpack(struct cursor stored, struct buf *room)
{
    uint32_t size = cursor_u32(&stored); /* 0 where it is not packed */
    if (size == 0)
        return stored;
    return unpack(stored, size, room) ? cursor_over(room->data, room->size)
                                      : (struct cursor){.failed = true};
}
