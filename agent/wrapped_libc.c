/*
 * The linker leads the agent's calls that allocate here, where the memory that it holds is counted.
 * A fatal signal, or a handler that calls _exit, can stop a thread inside malloc, whose lock it
 * then holds for good. From then on these calls keep away from malloc.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/control/footprint.h"
#include "agent/session/collector.h"
#include "agent/session/last_heap.h"
#include "agent/unwind/safe_read.h"
#include "lib/base/macros.h"
#include "lib/base/sort.h"

#define PAGE ((size_t)4096)

__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(free) __real_free, __wrap_free;
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;
__typeof__(realpath) __real_realpath, __wrap_realpath;
__typeof__(getcwd) __real_getcwd, __wrap_getcwd;
__typeof__(qsort) __real_qsort, __wrap_qsort;
__typeof__(strdup) __wrap_strdup;
__typeof__(strndup) __wrap_strndup;

static void *take(size_t size)
{
    void *block = last_heap_take(size);
    return block ? block : __real_malloc(size);
}

/* 0 where it is not known. */
static size_t size_of(void *block)
{
    size_t size = last_heap_size_of(block);
    return size ? size : footprint_size_of(block);
}

/* For a block of unknown size: what lies behind it comes along, as far as it is mapped. */
static bool copy_readable(uint8_t *to, uintptr_t from, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PAGE - (from + done) % PAGE);
        if (!safe_read(from + done, to + done, part))
            return done > 0;
    }
    return true;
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
    void *block = __builtin_mul_overflow(count, size, &size) ? NULL : take(size);
    return block ? memset(block, 0, size) : NULL;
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
    if (!block || !old)
        return block;
    size_t old_size = size_of(old);
    if (old_size == 0)
        return copy_readable(block, (uintptr_t)old, size) ? block : NULL;
    memcpy(block, old, MIN(old_size, size));
    last_heap_keep(old, old_size);
    return block;
}

void __wrap_free(void *block)
{
    if (collector_host_is_dying) {
        last_heap_keep(block, size_of(block));
    } else {
        footprint_remove(block);
        __real_free(block);
    }
}

void __wrap_qsort(void *items, size_t count, size_t size,
                  int (*compare)(const void *, const void *))
{
    (collector_host_is_dying ? sort_in_place : __real_qsort)(items, count, size, compare);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    void *block = collector_host_is_dying ? last_heap_take_aligned(alignment, size) : NULL;
    return block ? block : footprint_add(__real_aligned_alloc(alignment, size));
}

char *__wrap_realpath(const char *path, char *room)
{
    if (!room && collector_host_is_dying)
        room = take(PATH_MAX);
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
