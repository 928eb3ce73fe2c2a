/* The buffer that the kernel fills for one CPU. All zeros is none. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

struct perf_ring {
    struct perf_event_mmap_page *page;
    size_t size; /* of the records' part, a power of two */
    int fd;      /* of the event that it belongs to; not the ring's to close */
};

/* Sets errno when it fails. A forked child does not get the mapping. */
bool perf_ring_init(struct perf_ring *ring, int fd, size_t size);
void perf_ring_release(struct perf_ring *ring);
/* Gives `take` each record that is there now, and returns their size in all. */
size_t perf_ring_read(struct perf_ring *ring, void (*take)(struct cursor record));
