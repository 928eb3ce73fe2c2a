/* Whether a process's managed or native memory keeps growing, and who allocated what stays. */
#pragma once

#include "cli/model/window.h"
#include "lib/events/live_fields.h"

/* By default, in a container. */
#define HEAP_SHARE_OF_LIMIT 0.75

struct growth {
    bool found;
    struct window window;
    double from_bytes, to_bytes;
    double bytes_per_second;    /* of late */
    double resident_per_second; /* less, where blocks are not touched */
};

/* All zeros is an empty one. */
struct growths {
    struct growth of[LIVE_KINDS];
};

static inline void growths_release(struct growths *growths)
{
    (void)growths;
}
