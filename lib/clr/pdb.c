/* The layouts are those of PE-COFF.md, among the runtime's specifications. */
#include "lib/clr/pdb.h"

#include "lib/base/cursor.h"
#include "lib/clr/image.h"

#define ENTRY_CODE_VIEW 2
#define ENTRY_CHECKSUM 19
#define PORTABLE 0x504d /* a ReadyToRun image also names the PDB of its native code */
#define CODE_VIEW_MAGIC 0x53445352
#define GUID_SIZE 16
#define MAX_ENTRY 4096

static void put_hex(struct buf *out, const void *bytes, size_t size)
{
    for (size_t i = 0; bytes && i < size; i++)
        buf_printf(out, "%02x", ((const uint8_t *)bytes)[i]);
}

static void put_text(struct buf *out, struct cursor *in)
{
    size_t length = in->left ? strnlen((const char *)in->at, in->left) : 0;
    buf_put(out, in->at, length);
    cursor_take(in, length + 1);
}

static struct cursor read_entry(struct clr_reader *reader, const struct clr_debug_entry *entry,
                                uint8_t room[MAX_ENTRY])
{
    size_t size = clr_require(reader, entry->size <= MAX_ENTRY) ? entry->size : 0;
    clr_read(reader, entry->address, room, size);
    return cursor_over(room, size);
}

bool clr_pdb_put(const struct clr *clr, uint64_t module, struct buf *out)
{
    struct clr_reader reader = {.target = clr->target};
    uint64_t file = clr_follow(clr, &reader, module, CLR_MODULE_FILE);
    clr_require(&reader, clr_u32(&reader, file + clr->layout.at[CLR_FILE_IS_EDITABLE]) == 0);
    uint64_t image = clr_follow(clr, &reader, file, CLR_FILE_IMAGE);
    uint64_t loaded = clr_follow(clr, &reader, image, CLR_IMAGE_LOADED);
    uint64_t base = clr_follow(clr, &reader, loaded, CLR_LOADED_BASE);
    struct clr_debug_entry entry;
    if (!clr_image_debug_entry(&reader, base, ENTRY_CODE_VIEW, PORTABLE, &entry))
        return false;

    uint8_t room[MAX_ENTRY];
    struct cursor in = read_entry(&reader, &entry, room);
    clr_require(&reader, cursor_u32(&in) == CODE_VIEW_MAGIC);
    put_hex(out, cursor_take(&in, GUID_SIZE), GUID_SIZE);
    put_hex(out, &entry.stamp, sizeof entry.stamp);
    buf_put_u8(out, 0);
    cursor_u32(&in); /* its age */
    put_text(out, &in);
    buf_put_u8(out, 0);
    clr_require(&reader, !in.failed);
    if (clr_image_debug_entry(&reader, base, ENTRY_CHECKSUM, 0, &entry)) {
        in = read_entry(&reader, &entry, room);
        put_text(out, &in);
        buf_put_u8(out, ':');
        put_hex(out, in.at, in.left);
    }
    buf_put_u8(out, 0);
    return !reader.failed && !out->failed;
}
