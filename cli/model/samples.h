/* What each of a process's events weighs, in which view. */
#pragma once

#include "cli/model/live.h"
#include "cli/model/skipped.h"

/* What a thread has begun, and a later event will end. */
struct thread_spans {
    struct weighing wall; /* open while `is_span` */
    bool in_managed_code;
    struct weighing lock; /* the same */
    bool is_collector;
};

/* All zeros is a fresh one. */
struct samples {
    struct map threads; /* an entry's index is that of the thread's spans */
    VEC(struct thread_spans) spans;
    bool has_collectors;
    uint64_t collecting_thread; /* 1 + the id of the one that runs a collection, or 0 */
    /* Sampled allocations and ticks count the same bytes, and the first are the more exact. */
    bool has_allocation_samples;
    bool weighed_ticks;
    struct skipped skipped;
    struct live_memory live;
    struct buf text;
};

/* False for other events, and for those that only mirror another for Microsoft's tools. */
bool samples_want(const struct process_loader *loader, enum event_role role);
/* Takes a wanted event, whose stack has this id in the pass. */
void samples_take(struct process_loader *loader, enum event_role role,
                  const struct nettrace_event *event, uint32_t stack);
/* Ends threads' states with their chunk. After a gap, nothing that was begun before it counts. */
void samples_end_chunk(struct process_loader *loader, bool gap_follows);
void samples_name_thread(struct samples *samples, uint64_t thread_id, const char *name);
/* Forgets the samples so far, in order to weigh them again. */
void samples_restart(struct process_loader *loader);
void samples_release(struct samples *samples);
