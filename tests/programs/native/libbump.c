/* A malloc with no malloc_usable_size, on whose blocks libc's would crash. It never reuses one. */
// flags: -fno-builtin -fvisibility=default
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct header {
    size_t size;
    size_t not_a_size;
};

static uint8_t heap[64 << 20];
static atomic_size_t used;

void *aligned_alloc(size_t alignment, size_t size)
{
    size_t whole = sizeof(struct header) + alignment + size;
    size_t at = atomic_fetch_add(&used, whole);
    if (at + whole > sizeof heap)
        return NULL;
    uint8_t *block = heap + at + sizeof(struct header);
    block += -(uintptr_t)block % alignment;
    ((struct header *)block)[-1] = (struct header){size, (size_t)1 << 62};
    return block;
}

void *malloc(size_t size)
{
    return aligned_alloc(16, size);
}

void *calloc(size_t count, size_t size)
{
    return aligned_alloc(16, count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = aligned_alloc(16, size);
    size_t kept = old ? ((struct header *)old)[-1].size : 0;
    return block && old ? memcpy(block, old, kept < size ? kept : size) : block;
}

void free(void *block)
{
    (void)block;
}
