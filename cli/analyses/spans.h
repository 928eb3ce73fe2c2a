/* What one process's threads were doing when, as far as its events and samples tell. */
#pragma once

#include "cli/model/model.h"
#include "cli/model/window.h"

/* Where two overlap, the earlier one here gets the time. */
enum cause {
    CAUSE_HEAP_WALK,
    CAUSE_GC,
    CAUSE_LOCK,
    CAUSE_JIT,
    CAUSE_POOL,
    CAUSE_QUERY, /* no span has this or the next */
    CAUSE_HTTP_CALL,
    CAUSE_BLOCKED,
    CAUSE_READY,
    CAUSE_RUNNING,
    CAUSE_THROTTLED, /* no span has this or the next */
    CAUSE_UNEXPLAINED,
    CAUSE_COUNT,
};

/* Each span is filed under its thread, and once more under its activity, if it has one. */
#define SPAN_OF_PROCESS 0
#define SPAN_KEY_OF_THREAD(id) ((id) << 2 | 1)
#define SPAN_KEY_OF_TURNS(id) ((id) << 2 | 2) /* moments at which the thread took up other work */
#define SPAN_KEY_OF_LOCK(id) ((id) << 2)      /* moments at which a wait for it ended */

struct span_of_time {
    uint64_t key;
    int64_t start_ns, end_ns;
    int64_t reach_ns; /* the latest end so far under its key */
    uint64_t thread_id;
    uint64_t lock;   /* its id, or 0 */
    uint64_t holder; /* of a lock, or 0 */
    uint64_t trace;  /* the low half of its trace id, or 0 where it is not told */
    uint32_t stack;  /* or STACK_NONE */
    enum cause cause;
};

struct process_analysis;

/* All zeros is an empty one. */
struct span_log {
    VEC(struct span_of_time) all;
    struct map waiting; /* by thread, an index into `waits` */
    VEC(struct open_wait) waits;
    bool has_waits;
    uint64_t untimed_waits; /* for a lock, whose length the trace does not tell */
};

void span_log_add(struct span_log *log, struct span_of_time span);
/* Takes any event of the runtime's provider. */
void span_log_take_event(struct process_analysis *process, const struct model_event *event);
void span_log_take_sample(struct process_analysis *process, const struct model_sample *sample);
void span_log_add_turn(struct process_analysis *process, const struct model_event *event);
/* Ends the waits that are still open at `end_ns`, unless they may have ended unseen. */
void span_log_finish(struct span_log *log, const struct model *model, int64_t end_ns,
                     bool lost_events);
void span_log_release(struct span_log *log);

/* 0 for no activity. */
uint64_t span_key_of_activity(const uint8_t id[16]);
/* The same for an Activity's span id. */
static inline uint64_t span_key_of_request(uint64_t span_id)
{
    return span_id ? span_id << 2 | 3 : 0;
}

/* After span_log_finish: the next span under `key` that overlaps the window. Start with NULL. */
const struct span_of_time *span_log_next(const struct span_log *log, uint64_t key,
                                         struct window window, const struct span_of_time *previous);
