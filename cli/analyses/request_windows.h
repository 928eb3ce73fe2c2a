/* When the profile `requests` was recording, and what a recorded request therefore stands for. */
#pragma once

#include "cli/analyses/net.h"

/* The server's own count of the requests that it had begun, from some moment on. */
struct request_tally {
    int64_t time_ns;
    uint64_t count;
};

/* All zeros is that of a trace that was recorded throughout. */
struct request_windows {
    VEC(struct window) all;            /* in order */
    VEC(struct request_tally) tallies; /* in order */
    bool is_told;
    bool goes_on;        /* the last one */
    int64_t ended_ns;    /* when the session stopped, or 0 */
    size_t closed_count; /* of the events that say that none is open */
};

void request_windows_take(struct request_windows *windows, const struct model_event *event);
/*
 * Deselects the operations that are not whole, and gives the others their weights. `has_ef`: only
 * Entity Framework told of some queries.
 */
void request_windows_weigh(struct request_windows *windows, struct net_log *log,
                           struct window selected, bool has_ef);
