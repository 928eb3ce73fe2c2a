#include "cli/dump/library_image.h"

#include <elf.h>

#define MAX_IMAGE (UINT64_C(1) << 26)

static struct cursor part_of(struct cursor file, uint64_t offset, uint64_t size)
{
    cursor_take(&file, offset);
    return cursor_split(&file, MIN(size, file.left));
}

static void relocate(uint8_t *image, size_t size, struct cursor table, uint64_t base)
{
    while (table.left > 0) {
        Elf64_Rela entry;
        cursor_copy(&table, &entry, sizeof entry);
        uint64_t value = base + (uint64_t)entry.r_addend;
        if ((entry.r_info == R_X86_64_RELATIVE || entry.r_info == R_AARCH64_RELATIVE) &&
            entry.r_offset < size && size - entry.r_offset >= sizeof value)
            memcpy(image + entry.r_offset, &value, sizeof value);
    }
}

struct dump_range library_image_load(struct cursor file, uint64_t base)
{
    Elf64_Ehdr header;
    struct cursor start = file;
    cursor_copy(&start, &header, sizeof header);
    struct buf image = {0};
    struct cursor table = part_of(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    while (table.left > 0) {
        Elf64_Phdr segment;
        cursor_copy(&table, &segment, sizeof segment);
        struct cursor bytes = part_of(file, segment.p_offset, MIN(segment.p_filesz, MAX_IMAGE));
        if (segment.p_type != PT_LOAD || segment.p_vaddr < image.size ||
            segment.p_vaddr > MIN(2 * file.left, MAX_IMAGE))
            continue;
        size_t gap = segment.p_vaddr - image.size;
        if (gap > 0 && buf_reserve(&image, gap)) {
            memset(image.data + image.size, 0, gap);
            image.size += gap;
        }
        buf_put(&image, bytes.at, bytes.left);
    }
    table = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    while (table.left > 0) {
        Elf64_Shdr section;
        cursor_copy(&table, &section, sizeof section);
        if (section.sh_type == SHT_RELA)
            relocate(image.data, image.size, part_of(file, section.sh_offset, section.sh_size),
                     base);
    }
    return (struct dump_range){base, image.size, image.data};
}
