/* The input is an ELF file, and also the image that was loaded from it. */
#include <stdio.h>
#include <unistd.h>

#include "agent/unwind/cfi.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input_file.h"

enum {
    ROOM = 64 * 1024,
    PLACES = 48,
};

static void look_at(struct image *image, uint64_t offset)
{
    struct fde fde;
    if (eh_frame_find(image, offset, &fde) == FDE_FOUND) {
        if (offset < fde.start || offset >= fde.end || fde.end > image->size)
            abort();
        cfi_step(image, &fde, offset);
        uint64_t start, end;
        if (eh_frame_row(image, &fde, offset, &start, &end) &&
            (start < fde.start || offset < start || offset >= end || end > fde.end))
            abort();
    }
    struct symbol_range range;
    bool covered = symbols_find(image, offset, &range);
    if (offset < range.start || offset >= range.end)
        abort();
    struct buf name = {0};
    if (covered)
        symbols_name(image, range.start, &name);
    buf_release(&name);
}

static void look_through(const uint8_t *memory, const char *path)
{
    static uint64_t ids;
    struct image image;
    if (!image_init(&image, (uintptr_t)memory, path))
        return;
    image.first_id = ids += (image.size / ROOM + 1) * ROOM;
    uint64_t size = MIN(image.size, (uint64_t)ROOM / 32);
    for (uint64_t i = 0; i < PLACES; i++)
        look_at(&image, size * i / PLACES);
    image_release(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t *memory;
    struct error error;
    if (!memory) {
        /* Nothing else may be found at the offsets that an input can name. */
        memory = mmap(NULL, UINT64_C(1) << 37, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mprotect(memory, ROOM, PROT_READ | PROT_WRITE) != 0 || !cfi_init(&error))
            abort();
    }
    size = MIN(size, (size_t)ROOM);
    memset(memory, 0, ROOM);
    if (size > 0)
        memcpy(memory, data, size);
    struct input_file input = input_file_of(data, size);
    look_through(memory, input.path);
    close(input.fd);
    look_through(memory, "/a file that is gone");
    return 0;
}
