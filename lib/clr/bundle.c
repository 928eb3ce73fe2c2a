/* The layout is that of src/native/corehost/bundle in dotnet/runtime. */
#include "lib/clr/bundle.h"

#include <elf.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

#define MAX_SEGMENTS 32
#define MAX_DATA_SIZE (1U << 20)
#define FIRST_VERSION_WITH_DEPS 2

/* Among the host's variables, the offset of the bundle's header comes just before these bytes. */
static const uint8_t mark[] = {0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
                               0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
                               0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae};

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t header_offset_in(int fd, const Elf64_Phdr *segment)
{
    uint64_t offset = 0;
    size_t size = MIN(segment->p_filesz, MAX_DATA_SIZE);
    SCOPED_MEMORY uint8_t *data = size > sizeof offset ? malloc(size) : NULL;
    const uint8_t *found =
        data && read_at(fd, segment->p_offset, data, size)
            ? memmem(data + sizeof offset, size - sizeof offset, mark, sizeof mark)
            : NULL;
    if (found)
        memcpy(&offset, found - sizeof offset, sizeof offset);
    return offset;
}

uint64_t bundle_find_header(int fd)
{
    Elf64_Ehdr elf;
    uint64_t offset = 0;
    if (!read_at(fd, 0, &elf, sizeof elf) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    for (size_t i = MIN(elf.e_phnum, MAX_SEGMENTS); i-- > 0 && offset == 0;) {
        Elf64_Phdr segment;
        if (read_at(fd, elf.e_phoff + i * sizeof segment, &segment, sizeof segment) &&
            segment.p_type == PT_LOAD && (segment.p_flags & PF_W))
            offset = header_offset_in(fd, &segment);
    }
    return offset;
}

struct bundle_place bundle_find_deps(int fd)
{
    uint8_t bytes[256];
    uint64_t offset = bundle_find_header(fd);
    ssize_t size = offset != 0 ? pread(fd, bytes, sizeof bytes, (off_t)offset) : 0;
    struct cursor header = cursor_over(bytes, (size_t)MAX(size, 0));
    uint32_t version = cursor_u32(&header);
    cursor_take(&header, 2 * sizeof(uint32_t));    /* the minor version, and the count of files */
    cursor_take(&header, cursor_varuint(&header)); /* the bundle's id */
    struct bundle_place deps = {.offset = cursor_u64(&header)};
    deps.size = cursor_u64(&header);
    return header.failed || version < FIRST_VERSION_WITH_DEPS ? (struct bundle_place){0} : deps;
}
