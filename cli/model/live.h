/* Follows the readings of live memory up to the end of the selected time, and weighs what is left.
 */
#pragma once

#include "cli/model/weight_sums.h"
#include "lib/events/live_fields.h"

/* All zeros is a fresh one. */
struct live_memory {
    struct live_heap {
        struct map sites, blocks; /* by id, to a struct weighing */
        uint64_t read_at;
    } heaps[LIVE_KINDS];
    struct live_heap *reading; /* the one that the events at hand are about, or NULL */
    struct map type_names;     /* to a copy that does not move */
};

static inline enum view live_view(enum live_kind kind)
{
    return kind == LIVE_NATIVE ? VIEW_NATIVE_LIVE : VIEW_LIVE;
}

/* Takes ROLE_LIVE. */
void live_take(struct process_loader *loader, const struct nettrace_event *event);
/* After a pass's last event. It leaves a fresh one. */
void live_end_pass(struct process_loader *loader);
void live_release(struct live_memory *live);
