/*
 * A fatal signal, or a handler that calls _exit, can stop a thread inside malloc, whose lock it
 * then holds for good. From then on the agent frees nothing, and takes fresh memory from the
 * kernel. The linker leads the agent's own calls here, which also count the memory that it holds.
 */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/control/footprint.h"
#include "agent/session/collector.h"

#define HEAP_SIZE ((size_t)1 << 30) /* of address space */
#define STEP ((size_t)1 << 20)
#define ALIGNMENT ((size_t)16)

__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(free) __real_free, __wrap_free;
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;
__typeof__(realpath) __real_realpath, __wrap_realpath;
__typeof__(getcwd) __real_getcwd, __wrap_getcwd;
__typeof__(strdup) __wrap_strdup;
__typeof__(strndup) __wrap_strndup;

static uint8_t *_Atomic heap;
static atomic_size_t used;
static atomic_size_t writable;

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

/* Zeroed, since none of it is used twice. A block's size stands before it. */
static void *take(size_t size)
{
    if (!heap) {
        uint8_t *mapped =
            mmap(NULL, HEAP_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped != MAP_FAILED)
            atomic_compare_exchange_strong(&heap, &(uint8_t *){NULL}, mapped);
    }
    size_t whole = (MIN(size, HEAP_SIZE) + 2 * ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    size_t at = atomic_fetch_add(&used, whole);
    if (!heap || at + whole > HEAP_SIZE || !make_writable(at + whole))
        return __real_calloc(1, size);
    memcpy(heap + at, &size, sizeof size);
    return heap + at + ALIGNMENT;
}

static size_t size_of(void *block)
{
    if (!heap || (uintptr_t)block - (uintptr_t)heap >= HEAP_SIZE)
        return malloc_usable_size(block);
    size_t size;
    memcpy(&size, (uint8_t *)block - ALIGNMENT, sizeof size);
    return size;
}

__attribute__((constructor)) static void start_counting(void)
{
    footprint_init(__real_malloc);
}

void *__wrap_malloc(size_t size)
{
    return collector_host_is_dying ? take(size) : footprint_add(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    if (!collector_host_is_dying)
        return footprint_add(__real_calloc(count, size));
    return __builtin_mul_overflow(count, size, &size) ? NULL : take(size);
}

void *__wrap_realloc(void *old, size_t size)
{
    if (!collector_host_is_dying) {
        footprint_remove(old);
        void *moved = __real_realloc(old, size);
        footprint_add(moved || size == 0 ? moved : old);
        return moved;
    }
    void *block = take(size);
    if (block && old) {
        size_t old_size = size_of(old);
        memcpy(block, old, MIN(old_size, size));
    }
    return block;
}

void __wrap_free(void *block)
{
    if (collector_host_is_dying)
        return;
    footprint_remove(block);
    __real_free(block);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return footprint_add(__real_aligned_alloc(alignment, size));
}

char *__wrap_realpath(const char *path, char *room)
{
    return room ? __real_realpath(path, room) : footprint_add(__real_realpath(path, NULL));
}

char *__wrap_getcwd(char *room, size_t size)
{
    return room ? __real_getcwd(room, size) : footprint_add(__real_getcwd(NULL, size));
}

char *__wrap_strndup(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    char *copy = __wrap_calloc(1, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *__wrap_strdup(const char *text)
{
    return __wrap_strndup(text, strlen(text));
}
