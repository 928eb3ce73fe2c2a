#include "agent/kernel/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/macros.h"

bool perf_ring_init(struct perf_ring *ring, int fd, size_t size)
{
    void *memory =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        *ring = (struct perf_ring){.page = memory, .size = size, .fd = fd};
    return memory != MAP_FAILED;
}

void perf_ring_release(struct perf_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    *ring = (struct perf_ring){0};
}

size_t perf_ring_read(struct perf_ring *ring, void (*take)(struct cursor record))
{
    static uint8_t joined[UINT16_MAX];
    if (!ring->page)
        return 0;
    const uint8_t *data = (uint8_t *)ring->page + ring->page->data_offset;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t first = ring->page->data_tail;
    for (uint64_t tail = first; tail < head;) {
        /* Records are aligned to 8 bytes, so the ring's end never splits a header. */
        size_t at = tail & (ring->size - 1);
        size_t size = ((const struct perf_event_header *)(data + at))->size;
        size_t before_end = ring->size - at;
        if (size > before_end) {
            memcpy(joined, data + at, before_end);
            memcpy(joined + before_end, data, size - before_end);
        }
        take(cursor_over(size > before_end ? joined : data + at, size));
        tail = size > 0 ? tail + size : head;
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    }
    return head - first;
}
