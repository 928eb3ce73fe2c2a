/* One process's slowest requests and worst pauses, and where the time of each went. */
#pragma once

#include "cli/analyses/analyses.h"

struct stall_part {
    uint64_t ns;
    const char *method; /* in which most of it was spent, or NULL */
    const char *target; /* of calls: the template of those that took most of it */
    size_t calls;
};

struct stall {
    struct window window;
    const struct net_operation *request; /* NULL for a pause */
    enum cause cause;                    /* of a pause */
    uint64_t thread_id;                  /* 0 for a pause of the whole process */

    struct stall_part parts[CAUSE_COUNT]; /* they add up to the window */
    uint64_t holder;                      /* the thread that had the lock of the longest wait */
    const char *holder_method;            /* where that thread was then, or NULL */
    bool throttling_is_estimated;
    bool left_its_thread;
};

/* All zeros is an empty one. */
struct stalls {
    VEC(struct stall) all; /* the longest first */
    size_t total;          /* how many there were to choose from */
};

/* Each keeps the `limit` longest, explained. */
void stalls_of_requests(struct stalls *stalls, const struct model *model,
                        const struct process_analysis *process, size_t limit);
void stalls_of_pauses(struct stalls *stalls, const struct model *model,
                      const struct process_analysis *process, size_t limit);
void stalls_release(struct stalls *stalls);
/* Fills in all that follows the stall's `thread_id`. */
void stall_explain(struct stall *stall, const struct model *model,
                   const struct process_analysis *process);
