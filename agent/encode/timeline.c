#include "agent/encode/timeline.h"

#include <stdio.h>

#include "agent/encode/thread_state.h"
#include "agent/sampler/labels.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

/* How long an ended thread's name waits for events that are late. */
#define LINGER_NS (2 * NS_PER_S)
/* An event keeps an idle thread busy for this long, so that a flood needs few (idle) samples. */
#define EVENT_BURST_NS NS_PER_MS
/* What a killed process's long waits can lack in Microsoft's tools. */
#define SETTLE_INTERVAL_NS (30 * NS_PER_S)

struct timeline_thread {
    uint64_t id;
    uint64_t busy_until;
    uint64_t keep_until; /* UINT64_MAX while it is known to live */
    uint32_t seen_in;    /* a chunk's sequence */
    uint32_t label;      /* as that chunk has it */
    bool busy;           /* and so in the queue */
    char name[64];
    struct thread_state state;
};

static void free_thread(struct timeline_thread *thread)
{
    thread_state_release(&thread->state);
    free(thread);
}

static bool has_state(const struct timeline_thread *thread)
{
    return thread->state.state != SELFTRACE_THREAD_GONE;
}

static struct state_writer writer_of(struct timeline *timeline, struct chunk *chunk,
                                     struct names *names)
{
    return (struct state_writer){chunk, names, &timeline->switched_in};
}

void timeline_release(struct timeline *timeline)
{
    MAP_FOREACH (entry, &timeline->threads)
        free_thread(entry->pointer);
    map_release(&timeline->threads);
    time_queue_release(&timeline->busy);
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
        thread->id = thread->state.thread_id = id;
        thread->keep_until = id == 0 ? UINT64_MAX : 0; /* which holds the unsampled time */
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

static void set_label(struct chunk *chunk, struct timeline_thread *thread, uint32_t label)
{
    if (thread->label == label)
        return;
    thread->label = label;
    buf_put_u64(&chunk->payload, thread->id);
    chunk_put_utf16(chunk, labels_text(label));
    chunk_write(chunk, OWN_THREAD_LABELS);
}

static void mention_thread(struct chunk *chunk, struct timeline_thread *thread)
{
    if (thread->seen_in == chunk->sequence)
        return;
    thread->seen_in = chunk->sequence;
    write_name(chunk, thread);
    /* A chunk starts without labels, and a state that goes on keeps its own. */
    uint32_t label = has_state(thread) ? thread->label : 0;
    thread->label = 0;
    set_label(chunk, thread, label);
}

static struct timeline_thread *see_thread(struct timeline *timeline, struct chunk *chunk,
                                          uint64_t id)
{
    struct timeline_thread *thread = find_thread(timeline, id);
    if (thread)
        mention_thread(chunk, thread);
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

static void write_idle(struct chunk *chunk, struct names *names, uint64_t thread_id)
{
    uint32_t stack = names_write_marker(names, chunk, SELFTRACE_MARKER_IDLE);
    chunk_write_thread_sample(chunk, thread_id, stack, false);
}

static void end_first_burst(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    struct timeline_thread *thread = time_queue_first(&timeline->busy)->pointer;
    time_queue_pop(&timeline->busy);
    thread->busy = false;
    thread->busy_until = 0;
    if (thread->seen_in != chunk->sequence)
        return;
    if (timeline->has_states)
        thread_state_settle(&thread->state, writer_of(timeline, chunk, names));
    else
        write_idle(chunk, names, thread->id);
}

void timeline_advance(struct timeline *timeline, struct chunk *chunk, struct names *names,
                      uint64_t time)
{
    const struct time_queue_item *first;
    while ((first = time_queue_first(&timeline->busy)) && first->time < time) {
        struct timeline_thread *thread = first->pointer;
        if (thread->busy_until > first->time) {
            time_queue_postpone_first(&timeline->busy, thread->busy_until, thread);
        } else {
            chunk->time = MAX(chunk->time, first->time);
            end_first_burst(timeline, chunk, names);
        }
    }
    chunk->time = MAX(chunk->time, time);
}

static void visit_states(struct timeline *timeline, struct chunk *chunk, struct names *names,
                         void (*visit)(struct thread_state *, struct state_writer))
{
    timeline->settled_at = chunk->time;
    MAP_FOREACH (entry, &timeline->threads) {
        struct timeline_thread *thread = entry->pointer;
        if (has_state(thread)) {
            mention_thread(chunk, thread);
            visit(&thread->state, writer_of(timeline, chunk, names));
        }
    }
}

void timeline_begin_chunk(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    visit_states(timeline, chunk, names, thread_state_repeat);
}

void timeline_flush(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    if (timeline->has_states && chunk->time - timeline->settled_at >= SETTLE_INTERVAL_NS)
        visit_states(timeline, chunk, names, thread_state_settle);
}

void timeline_end_chunk(struct timeline *timeline, struct chunk *chunk, struct names *names)
{
    while (time_queue_first(&timeline->busy))
        end_first_burst(timeline, chunk, names);
    visit_states(timeline, chunk, names, thread_state_settle);
}

static void keep_busy(struct timeline *timeline, struct timeline_thread *thread, uint64_t until)
{
    thread->busy_until = MAX(thread->busy_until, until);
    if (!thread->busy)
        thread->busy = time_queue_push(&timeline->busy, thread->busy_until, thread);
}

/* Whole units of `amount` and of what earlier calls left over, so that sums stay exact. */
static uint64_t take_whole(uint64_t *remainder, uint64_t amount, uint64_t unit)
{
    uint64_t sum = *remainder + amount;
    *remainder = sum % unit;
    return sum / unit;
}

static uint32_t write_stack(struct chunk *chunk, struct names *names, const struct sample *sample)
{
    struct stack_origin origin = {.time = sample->time, .epoch = sample->epoch};
    return names_write_stack(names, chunk, sample->frames, sample->frame_count, origin);
}

/* dotnet-trace subtracts a step back in time from the thread's last sample. */
static void prepare_for_late(const struct timeline *timeline, struct chunk *chunk,
                             struct names *names, const struct sample *sample)
{
    if (sample->time < chunk->time && !timeline->has_states)
        write_idle(chunk, names, sample->thread_id);
}

/* `thread` may be NULL, here and below. */
static void write_counted(struct timeline *timeline, struct chunk *chunk, struct names *names,
                          struct timeline_thread *thread, const struct sample *sample)
{
    uint32_t stack = write_stack(chunk, names, sample);
    if (timeline->has_states && thread)
        thread_state_see_sample(&thread->state, writer_of(timeline, chunk, names), stack);
    prepare_for_late(timeline, chunk, names, sample);
    context_write(sample->context, chunk, names,
                  (struct context_subject){sample->thread_id, sample->time, sample->time,
                                           sample->frame_count});
    bool is_perf = sample->kind == SAMPLE_PERF;
    if (!is_perf)
        buf_put_u64(&chunk->payload, sample->count);
    chunk_put_utf16(chunk, sample->what);
    if (is_perf) {
        buf_put_u64(&chunk->payload, sample->count);
        buf_put_u64(&chunk->payload, sample->address);
    }
    chunk_write_for_thread(chunk, is_perf ? OWN_PERF_SAMPLE : OWN_NATIVE_ALLOCATION, sample->time,
                           sample->thread_id, stack);

    /* dotnet-trace would charge this event with the time that follows. */
    if (timeline->has_states && thread)
        thread_state_settle(&thread->state, writer_of(timeline, chunk, names));
    else if (thread && thread->busy && thread->state.ran_in.count > 0)
        chunk_write_thread_sample(chunk, thread->id,
                                  names_write_ids(names, chunk, &thread->state.ran_in), true);
    else
        write_idle(chunk, names, sample->thread_id);
}

static void write_cpu(struct timeline *timeline, struct chunk *chunk, struct names *names,
                      struct timeline_thread *thread, const struct sample *sample)
{
    uint32_t stack = write_stack(chunk, names, sample);
    if (timeline->keeps_stacks && thread) {
        function_ids_copy(&thread->state.ran_in, &names->ids);
        kept_context_set(&thread->state.ran_for, sample);
    }
    if (timeline->has_states && thread)
        thread_state_see_sample(&thread->state, writer_of(timeline, chunk, names), stack);
    prepare_for_late(timeline, chunk, names, sample);
    context_write(sample->context, chunk, names,
                  (struct context_subject){sample->thread_id, sample->time, sample->time,
                                           sample->frame_count});
    uint64_t microseconds = take_whole(&timeline->remainder_ns, sample->weight_ns, NS_PER_US);
    /* The first field is PerfView's metric, which it shows as milliseconds. */
    buf_put_varuint(&chunk->payload, take_whole(&timeline->remainder_us, microseconds, 1000));
    buf_put_varuint(&chunk->payload, microseconds);
    buf_put_varuint(&chunk->payload, sample->label);
    chunk_write_for_thread(chunk, OWN_CPU, sample->time, sample->thread_id, stack);
    if (timeline->has_states && thread) {
        thread_state_settle(&thread->state, writer_of(timeline, chunk, names));
        return;
    }

    /* At the chunk's time, or a late sample would be charged with its lateness. */
    chunk_write_thread_sample(chunk, sample->thread_id, stack, true);
    /* Samples that come sooner than their weights say lengthen the burst, so none is cut short. */
    if (thread)
        keep_busy(timeline, thread, MAX(thread->busy_until, chunk->time) + sample->weight_ns);
}

void timeline_write_sample(struct timeline *timeline, struct chunk *chunk, struct names *names,
                           const struct sample *sample)
{
    struct timeline_thread *thread = see_thread(timeline, chunk, sample->thread_id);
    if (thread && sample->kind != SAMPLE_NATIVE_ALLOCATION)
        set_label(chunk, thread, sample->label);
    if (sample->kind == SAMPLE_CPU)
        write_cpu(timeline, chunk, names, thread, sample);
    else if (sample->kind != SAMPLE_THREAD_STATE)
        write_counted(timeline, chunk, names, thread, sample);
    else if (thread)
        thread_state_change(&thread->state, writer_of(timeline, chunk, names), sample);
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
        if (!thread->busy && !has_state(thread) && thread->keep_until < time) {
            free_thread(thread);
            map_remove(&timeline->threads, entry);
        }
    }
}
