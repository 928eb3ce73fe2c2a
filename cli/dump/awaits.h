/* The pending awaits of a heap, as logical stacks. They last as long as the child that finds them.
 */
#pragma once

#include "cli/base/sheet.h"
#include "cli/dump/heap.h"
#include "cli/dump/places.h"

enum await_cause {
    AWAIT_OTHER,
    AWAIT_TASK,
    AWAIT_SEMAPHORE,
    AWAIT_TIMER,
    AWAIT_CANCELLATION, /* a delay without an end */
    AWAIT_SOCKET,
    AWAIT_PIPE,
    AWAIT_CHANNEL,
    AWAIT_POOL,    /* it may go on, and has no thread yet */
    AWAIT_RUNNING, /* its innermost method, or the delegate that this awaits, is on a thread */
};

/* An async method that awaits no other, with its callers; or several that are alike. */
struct await_stack {
    dump_places frames; /* innermost first */
    size_t count;
    char *route; /* or NULL */
    enum await_cause cause;
    const char *awaited; /* the name of that object's type, or NULL */
    bool is_cut;
    bool blocks_thread;         /* in Wait or Result */
    bool is_abandoned;          /* no root leads to it, so nothing can complete it */
    uint64_t semaphore;         /* that it waits for */
    VEC(struct dump_pair) held; /* a semaphore, and the index of the frame that holds it */
    bool lacks_il;              /* of some frame */
    /* A method that holds the semaphore, where one is known, and its index if it is a caller. */
    const struct dump_place *holder;
    size_t holding_frame; /* or SIZE_MAX */
    bool is_inferred;     /* from other waiters, since the holder's IL cannot be read */
    bool is_deadlocked;   /* it and all other holders wait in a circle, or for one */
};

typedef VEC(struct await_stack) await_stacks;

/* Equal ones are grouped, and what is most likely to be a fault comes first. */
bool dump_awaits_find(await_stacks *groups, struct dump_heap *heap, struct error *error);
/* Prints them on stdout, after what `sheet` has already. A child does, so that stays as it is. */
bool dump_awaits_print(const struct dump_target *target, const char *dac, struct sheet *sheet,
                       struct error *error);

static inline const char *await_holder_words(const struct await_stack *stack)
{
    return stack->is_inferred ? "that its own caller seems to hold" : "that its own caller holds";
}

static inline size_t await_stacks_total(const await_stacks *groups)
{
    size_t total = 0;
    VEC_FOREACH (group, groups)
        total += group->count;
    return total;
}
