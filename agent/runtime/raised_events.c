#include "agent/runtime/raised_events.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/stack_bounds.h"
#include "agent/runtime/context.h"
#include "agent/sampler/contexts.h"
#include "agent/sampler/thread.h"
#include "lib/base/clock.h"
#include "lib/base/vec.h"

enum {
    BLOCK_SIZE = 16 * 1024,
    WAKE_STEP = 256 * 1024,
    STACKS_FOR_A_WAKE = 16,
};

struct block {
    struct block *_Atomic next; /* once this is set, `used` is final */
    _Atomic size_t used;
    size_t capacity;
    _Alignas(struct raised_event) uint8_t bytes[];
};

struct queue {
    struct queue *next;

    /* Written by its thread. */
    atomic_bool reading;
    atomic_bool ended;
    uint32_t thread_id;
    struct stack_bounds bounds;
    VEC(uint64_t) frames; /* and then the context */
    struct block *last;
    struct stack_history history; /* which the collector empties */

    /* The collector's. */
    struct block *first;
    size_t taken;
};

static struct {
    pthread_key_t key;
    _Atomic size_t budget; /* 0 until there is a key */
    /* Full blocks. The block that a thread is filling is not counted. */
    _Atomic size_t held;
    struct queue *_Atomic arrived; /* threads push, and the collector takes all at once */
    struct queue *known;           /* the collector's */
} queues;

static struct block *block_new(size_t least)
{
    size_t capacity = MAX(least, BLOCK_SIZE);
    struct block *block = malloc(sizeof *block + capacity);
    if (block)
        *block = (struct block){.capacity = capacity};
    return block;
}

static struct queue *own_queue(void)
{
    struct queue *queue = pthread_getspecific(queues.key);
    if (queue)
        return queue;
    queue = malloc(sizeof *queue);
    struct block *block = block_new(0);
    if (!queue || !block || pthread_setspecific(queues.key, queue) != 0) {
        free(queue);
        free(block);
        return NULL;
    }
    *queue = (struct queue){.thread_id = (uint32_t)gettid(),
                            .bounds = stack_bounds_own(),
                            .last = block,
                            .first = block};
    queue->next = queues.arrived;
    while (!atomic_compare_exchange_weak(&queues.arrived, &queue->next, queue))
        continue;
    return queue;
}

static void end_queue(void *queue)
{
    ((struct queue *)queue)->ended = true;
}

static void hold(size_t size)
{
    size_t before = atomic_fetch_add(&queues.held, size);
    if (before / WAKE_STEP != (before + size) / WAKE_STEP && sampler_shared.collector)
        bell_ring(sampler_shared.collector);
}

static struct raised_event *reserve(struct queue *queue, size_t size)
{
    struct block *block = queue->last;
    size_t used = atomic_load_explicit(&block->used, memory_order_relaxed);
    if (size <= block->capacity - used)
        return (struct raised_event *)(block->bytes + used);
    struct block *next =
        queues.held + stack_changes_size() < queues.budget ? block_new(size) : NULL;
    if (!next)
        return NULL;
    hold(block->capacity);
    queue->last = next;
    block->next = next;
    return (struct raised_event *)next->bytes;
}

/* Frees the ticket at once, for the samples. Half the budget is kept for the events themselves. */
static struct stack_change *take_saved_stack(struct queue *queue, struct walk *walk)
{
    static atomic_uint taken;
    if (walk->end != WALK_DEFERRED)
        return NULL;
    struct saved_stack *saved = saved_stack_take(walk->ticket);
    struct stack_change *change = NULL;
    if (saved && stack_changes_size() < queues.budget / 2)
        change = stack_change_make(&queue->history, saved);
    else
        saved_stack_free(saved);
    if (!change)
        walk->end = WALK_BROKEN;
    if (++taken % STACKS_FOR_A_WAKE == 0 && sampler_shared.collector)
        bell_ring(sampler_shared.collector);
    return change;
}

static bool put(struct queue *queue, struct raised_event *head, const struct iovec *pieces,
                size_t count)
{
    head->size = head->context_size;
    for (size_t i = 0; i < count; i++)
        head->size += (uint32_t)pieces[i].iov_len;
    size_t size = raised_event_size(head->walk.frame_count, head->size);
    struct raised_event *event = reserve(queue, size);
    if (!event)
        return false;
    *event = *head;
    uint8_t *at = mempcpy(event->frames, queue->frames.items,
                          head->walk.frame_count * sizeof(uint64_t) + head->context_size);
    for (size_t i = 0; i < count; i++)
        if (pieces[i].iov_len > 0)
            at = mempcpy(at, pieces[i].iov_base, pieces[i].iov_len);
    struct block *block = queue->last;
    atomic_store_explicit(&block->used, (size_t)((uint8_t *)event - block->bytes) + size,
                          memory_order_release);
    return true;
}

bool raised_add(uint32_t channel, uint32_t depth, const struct iovec *pieces, size_t count)
{
    struct queue *queue = own_queue();
    if (!queue || !VEC_RESERVE(&queue->frames, depth + CONTEXT_MAX_SIZE / sizeof(uint64_t)) ||
        !queue->frames.items)
        return false;
    struct raised_event head = {.time = clock_now(),
                                .channel = channel,
                                .thread_id = queue->thread_id,
                                .processor = (uint32_t)sched_getcpu()};
    ucontext_t context;
    context_capture(&context);
    queue->reading = true;
    walk_in_handler(&context, queue->bounds, queue->frames.items, depth, &head.walk);
    struct sample_context *whose = (void *)(queue->frames.items + head.walk.frame_count);
    *whose = (struct sample_context){0};
    if (depth > 0)
        context_take(whose, &(struct context_source){&context, false, (pid_t)queue->thread_id,
                                                     queue->bounds, NULL});
    head.context_size = (uint32_t)sample_context_size(whose);
    atomic_store_explicit(&queue->reading, false, memory_order_release);
    head.change = take_saved_stack(queue, &head.walk);
    if (put(queue, &head, pieces, count))
        return true;
    saved_stack_free(stack_change_apply(head.change));
    return false;
}

bool raised_prepare(size_t budget, struct error *error)
{
    int code = queues.budget == 0 ? pthread_key_create(&queues.key, end_queue) : 0;
    if (code != 0)
        return error_set_system(error, code, "cannot make a thread key");
    if (budget > queues.budget)
        queues.budget = budget;
    return true;
}

static void adopt_arrived(void)
{
    struct queue *next;
    for (struct queue *queue = atomic_exchange(&queues.arrived, NULL); queue; queue = next) {
        next = queue->next;
        queue->next = queues.known;
        queues.known = queue;
    }
}

/* Returns whether nothing is left. */
static bool drain_queue(struct queue *queue, uint64_t now,
                        void (*take)(const struct raised_event *event))
{
    for (;;) {
        struct block *block = queue->first;
        struct block *next = block->next;
        for (size_t used = block->used; queue->taken < used;) {
            struct raised_event *event = (struct raised_event *)(block->bytes + queue->taken);
            if (event->time > now)
                return false;
            queue->taken += raised_event_size(event->walk.frame_count, event->size);
            event->saved = stack_change_apply(event->change);
            if (!event->saved && event->walk.end == WALK_DEFERRED)
                event->walk.end = WALK_BROKEN;
            take(event);
        }
        if (!next)
            return true;
        queues.held -= block->capacity;
        free(block);
        queue->first = next;
        queue->taken = 0;
    }
}

void raised_drain(uint64_t now, void (*take)(const struct raised_event *event))
{
    adopt_arrived();
    for (struct queue **link = &queues.known, *queue; (queue = *link);) {
        bool ended = queue->ended;
        stack_history_forget(&queue->history);
        if (!drain_queue(queue, now, take) || !ended) {
            link = &queue->next;
            continue;
        }
        *link = queue->next;
        VEC_RELEASE(&queue->frames);
        free(queue->first);
        free(queue);
    }
    /* A backlog that stays above a step would not cross one again soon. */
    if (queues.held >= WAKE_STEP && sampler_shared.collector)
        bell_ring(sampler_shared.collector);
}

bool raised_threads_reading(void)
{
    adopt_arrived();
    for (const struct queue *queue = queues.known; queue; queue = queue->next)
        if (queue->reading)
            return true;
    return false;
}
