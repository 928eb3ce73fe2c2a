#include "agent/output/timeline.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/nettrace/selftrace_events.h"

/* How long an ended thread's name waits for events that are late. */
#define LINGER_NS (2 * NS_PER_S)
/* An event keeps an idle thread busy for this long, so that a flood needs few (idle) samples. */
#define EVENT_BURST_NS NS_PER_MS

enum thread_sample_type {
    THREAD_SAMPLE_EXTERNAL = 1,
    THREAD_SAMPLE_MANAGED = 2,
};

struct timeline_thread {
    uint64_t id;
    uint64_t busy_until;
    uint64_t keep_until; /* UINT64_MAX while it is known to live */
    uint32_t seen_in;    /* a chunk's sequence */
    bool busy;           /* and so in the heap */
    char name[64];
};

void timeline_release(struct timeline *timeline)
{
    MAP_FOREACH (entry, &timeline->threads)
        free(entry->pointer);
    map_release(&timeline->threads);
    heap_release(&timeline->busy);
}

/* NULL without memory. */
static struct timeline_thread *find_thread(struct timeline *timeline, uint64_t id)
{
    if (timeline->recent && timeline->recent->id == id)
        return timeline->recent;
    struct map_entry *entry = map_add_u64(&timeline->threads, id, NULL);
    if (!entry)
        return NULL;
    if (!entry->pointer) {
        struct timeline_thread *thread = calloc(1, sizeof *thread);
        if (!thread) {
            map_remove(&timeline->threads, entry);
            return NULL;
        }
        thread->id = id;
        entry->pointer = thread;
    }
    return timeline->recent = entry->pointer;
}

static void write_name(struct chunk *chunk, const struct timeline_thread *thread)
{
    if (!thread->name[0])
        return;
    buf_put_u64(&chunk->payload, thread->id);
    chunk_put_utf16(chunk, thread->name);
    chunk_write(chunk, OWN_THREAD_NAME);
}

static struct timeline_thread *see_thread(struct timeline *timeline, struct chunk *chunk,
                                          uint64_t id)
{
    struct timeline_thread *thread = find_thread(timeline, id);
    if (thread && thread->seen_in != chunk->sequence) {
        thread->seen_in = chunk->sequence;
        write_name(chunk, thread);
    }
    return thread;
}

void timeline_name_thread(struct timeline *timeline, struct chunk *chunk, uint64_t thread_id,
                          const char *name)
{
    struct timeline_thread *thread = find_thread(timeline, thread_id);
    if (!thread)
        return;
    thread->keep_until = name ? UINT64_MAX : clock_now() + LINGER_NS;
    if (!name || strncmp(thread->name, name, sizeof thread->name - 1) == 0)
        return;
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (chunk->writer && thread->seen_in == chunk->sequence)
        write_name(chunk, thread);
}

static void write_thread_sample(struct chunk *chunk, uint64_t thread_id, uint32_t stack_id,
                                enum thread_sample_type type)
{
    buf_put_u32(&chunk->payload, type);
    chunk_write_for_thread(chunk, OWN_THREAD_SAMPLE, chunk->time, thread_id, stack_id);
}

static void write_idle(struct chunk *chunk, struct names *names, uint64_t thread_id)
{
    uint32_t stack = names_write_marker(names, chunk, SELFTRACE_MARKER_IDLE);
    write_thread_sample(chunk, thread_id, stack, THREAD_SAMPLE_EXTERNAL);
}

static void end_first_burst(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    struct timeline_thread *thread = heap_first(&timeline->busy)->pointer;
    heap_pop(&timeline->busy);
    thread->busy = false;
    thread->busy_until = 0;
    if (thread->seen_in == chunk->sequence)
        write_idle(chunk, names, thread->id);
}

void timeline_advance(struct timeline *timeline, struct chunk *chunk, struct names *names,
                      uint64_t time)
{
    const struct heap_item *first;
    while ((first = heap_first(&timeline->busy)) && first->time < time) {
        struct timeline_thread *thread = first->pointer;
        if (thread->busy_until > first->time) {
            heap_postpone_first(&timeline->busy, thread->busy_until, thread);
        } else {
            chunk->time = MAX(chunk->time, first->time);
            end_first_burst(timeline, chunk, names);
        }
    }
    chunk->time = MAX(chunk->time, time);
}

void timeline_end_bursts(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    while (heap_first(&timeline->busy))
        end_first_burst(timeline, chunk, names);
}

static void keep_busy(struct timeline *timeline, struct timeline_thread *thread, uint64_t until)
{
    thread->busy_until = MAX(thread->busy_until, until);
    if (!thread->busy)
        thread->busy = heap_push(&timeline->busy, thread->busy_until, thread);
}

/* Whole units of `amount` and of what earlier calls left over, so that sums stay exact. */
static uint64_t take_whole(uint64_t *remainder, uint64_t amount, uint64_t unit)
{
    uint64_t sum = *remainder + amount;
    *remainder = sum % unit;
    return sum / unit;
}

void timeline_write_sample(struct timeline *timeline, struct chunk *chunk, struct names *names,
                           const struct sample *sample)
{
    struct timeline_thread *thread = see_thread(timeline, chunk, sample->thread_id);
    struct stack_origin origin = {.time = sample->time, .epoch = sample->epoch};
    uint32_t stack = names_write_stack(names, chunk, sample->frames, sample->frame_count, origin);

    /* dotnet-trace subtracts a step back in time from the thread's last sample. */
    if (sample->time < chunk->time)
        write_idle(chunk, names, sample->thread_id);
    uint64_t microseconds = take_whole(&timeline->remainder_ns, sample->weight_ns, NS_PER_US);
    /* The first field is PerfView's metric, which it shows as milliseconds. */
    buf_put_varuint(&chunk->payload, take_whole(&timeline->remainder_us, microseconds, 1000));
    buf_put_varuint(&chunk->payload, microseconds);
    buf_put_varuint(&chunk->payload, sample->label);
    chunk_write_for_thread(chunk, OWN_CPU, sample->time, sample->thread_id, stack);

    /* At the chunk's time, or a late sample would be charged with its lateness. */
    write_thread_sample(chunk, sample->thread_id, stack, THREAD_SAMPLE_MANAGED);
    /* Samples that come sooner than their weights say lengthen the burst, so none is cut short. */
    if (thread)
        keep_busy(timeline, thread, MAX(thread->busy_until, chunk->time) + sample->weight_ns);
}

void timeline_see_event(struct timeline *timeline, struct chunk *chunk, uint64_t thread_id,
                        bool starts_burst)
{
    struct timeline_thread *thread = see_thread(timeline, chunk, thread_id);
    if (thread && starts_burst && !thread->busy)
        keep_busy(timeline, thread, chunk->time + EVENT_BURST_NS);
}

void timeline_sweep(struct timeline *timeline, uint64_t time)
{
    timeline->recent = NULL;
    MAP_FOREACH (entry, &timeline->threads) {
        struct timeline_thread *thread = entry->pointer;
        if (!thread->busy && thread->keep_until < time) {
            free(thread);
            map_remove(&timeline->threads, entry);
        }
    }
}
