/*
 * Events on their way from the threads that raise them to the collector. Each thread has a queue
 * of its own, apart from its ring of samples, so a sample may interrupt an event anywhere. Queues
 * grow by blocks from one budget, because a single thread may raise nearly all of the events.
 */
#pragma once

#include <sys/uio.h>

#include "agent/core/sample_context.h"
#include "agent/runtime/stack_change.h"

struct raised_event {
    uint64_t time;
    uint32_t channel;
    uint32_t thread_id;
    uint32_t processor;
    uint32_t size; /* of the bytes that follow the frames: the context, then the runtime's */
    uint32_t context_size;
    struct walk walk;
    union {
        struct stack_change *change; /* while it is queued */
        struct saved_stack *saved;   /* of a deferred walk; whoever takes the event owns it */
    };
    uint64_t frames[];
};

static inline size_t raised_event_size(uint32_t frame_count, size_t size)
{
    return sizeof(struct raised_event) + frame_count * sizeof(uint64_t) + (size + 7) / 8 * 8;
}

static inline const uint8_t *raised_event_bytes(const struct raised_event *event)
{
    return (const uint8_t *)(event->frames + event->walk.frame_count);
}

/*
 * On any thread of the host, outside signal handlers: queues the pieces with the caller's stack.
 * It never waits, and is false where the event is dropped.
 */
bool raised_add(uint32_t channel, uint32_t depth, const struct iovec *pieces, size_t count);

/* The rest is for the collector. */

/* Before the first raised_add. The budget is the largest that was given. */
bool raised_prepare(size_t budget, struct error *error);
/* Takes the events up to `now`, thread by thread. Each is valid during its call. */
void raised_drain(uint64_t now, void (*take)(const struct raised_event *event));
/* Whether any thread is walking its stack, which is its RCU read section. */
bool raised_threads_reading(void);
