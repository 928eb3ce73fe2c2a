#include "agent/session/last_heap.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/macros.h"

#define HEAP_SIZE ((size_t)1 << 30) /* of address space */
#define STEP ((size_t)1 << 20)
#define ALIGNMENT ((size_t)16)

struct spare {
    struct spare *next;
    size_t size;
};

static uint8_t *_Atomic heap;
static atomic_size_t used;
static atomic_size_t writable;

/* By the highest bit of their size. A thread that finds them busy does without. */
static struct spare *spares[64];
static atomic_bool spares_busy;

/* A step at a time, because a dump of the dying process holds all that can be written. */
static bool make_writable(size_t end)
{
    size_t size = (end + STEP - 1) / STEP * STEP;
    if (end <= writable)
        return true;
    if (mprotect(heap, size, PROT_READ | PROT_WRITE) != 0)
        return false;
    writable = size;
    return true;
}

/* A block's size stands before it. */
static void *take_fresh(size_t size)
{
    if (!heap) {
        uint8_t *mapped =
            mmap(NULL, HEAP_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped != MAP_FAILED)
            atomic_compare_exchange_strong(&heap, &(uint8_t *){NULL}, mapped);
    }
    size_t at = atomic_fetch_add(&used, ALIGNMENT + size);
    size_t end = at + ALIGNMENT + size;
    if (!heap || end > HEAP_SIZE || !make_writable(end))
        return NULL;
    memcpy(heap + at, &size, sizeof size);
    return heap + at + ALIGNMENT;
}

static struct spare **spares_of(size_t size)
{
    return &spares[63 - __builtin_clzll(size)];
}

static void *take_spare(size_t size)
{
    if (atomic_exchange(&spares_busy, true))
        return NULL;
    struct spare **list = spares_of(size);
    if (!*list || (*list)->size < size)
        list++;
    struct spare *spare = *list;
    if (spare)
        *list = spare->next;
    spares_busy = false;
    return spare;
}

void *last_heap_take(size_t size)
{
    if (size > HEAP_SIZE)
        return NULL;
    size = (MAX(size, sizeof(struct spare)) + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    void *spare = take_spare(size);
    return spare ? spare : take_fresh(size);
}

void *last_heap_take_aligned(size_t alignment, size_t size)
{
    size_t room = (size + alignment + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    uint8_t *block = size <= HEAP_SIZE ? take_fresh(room) : NULL;
    if (block) {
        block += -(uintptr_t)block % alignment;
        memcpy(block - ALIGNMENT, &size, sizeof size);
    }
    return block;
}

void last_heap_keep(void *block, size_t size)
{
    if (size < sizeof(struct spare) || atomic_exchange(&spares_busy, true))
        return;
    struct spare *spare = block;
    *spare = (struct spare){.next = *spares_of(size), .size = size};
    *spares_of(size) = spare;
    spares_busy = false;
}

size_t last_heap_size_of(const void *block)
{
    size_t size = 0;
    if (heap && (uintptr_t)block - (uintptr_t)heap < HEAP_SIZE)
        memcpy(&size, (const uint8_t *)block - ALIGNMENT, sizeof size);
    return size;
}
