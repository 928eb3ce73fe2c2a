#include "agent/sampler/drain.h"

#include "agent/sampler/contexts.h"
#include "agent/sampler/missed_ticks.h"
#include "agent/sampler/span_routes.h"
#include "lib/base/clock.h"
#include "lib/base/vec.h"
#include "lib/events/selftrace_events.h"

/* The runtime announces a method within about 100 ms. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)

struct waiting_walk {
    struct sample sample; /* owns its frames, which its context follows */
    struct walk walk;
    struct saved_stack *saved;
};

static struct drain_options options;
static struct drain_result result;
static VEC(struct waiting_walk) waiting;
static size_t waiting_memory;
/* While the rings are emptied: a sample without its route waits for those of other threads. */
static bool awaits_routes;
static uint64_t newest_hurried;
/* The sample in hand, with room for the deepest stack and a marker. */
static VEC(uint64_t) frames;

uint32_t drain_mark_root(const struct walk *walk, uint64_t *walked)
{
    uint32_t count = walk->frame_count;
    if (walk->end == WALK_TRUNCATED)
        walked[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_TRUNCATED);
    else if (walk->end == WALK_UNKNOWN_STACK)
        walked[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_STACK);
    else if (walk->end != WALK_ROOT)
        walked[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_BROKEN);
    return count;
}

static void deliver(struct sample sample, const struct walk *walk, const struct saved_stack *saved)
{
    sample.epoch = walk->epoch;
    sample.frame_count = drain_mark_root(walk, frames.items);
    sample.frames = frames.items;
    if (sample.kind == SAMPLE_CPU)
        sample.context = context_settle(&sample);
    else if (saved && sample.blocked_cpu != 0)
        sample.context = context_of_blocked(&sample, saved);
    options.deliver(&sample);
    result.delivered++;
}

/* Keeps the walk in hand, and owns `saved` if it succeeds. */
static bool keep_waiting(const struct sample *sample, const struct walk *walk,
                         struct saved_stack *saved)
{
    size_t size = walk->frame_count * sizeof *frames.items;
    size_t whole_size = size + sample_context_size(sample->context);
    uint64_t *copy = malloc(whole_size);
    struct waiting_walk kept = {*sample, *walk, saved};
    kept.sample.frames = copy;
    if (copy)
        kept.sample.context = sample_context_copy(copy + walk->frame_count, sample->context);
    if (!copy || !VEC_PUSH(&waiting, kept)) {
        free(copy);
        return false;
    }
    memcpy(copy, frames.items, size);
    waiting_memory += sizeof kept + whole_size + (saved ? saved_stack_size(saved) : 0);
    return true;
}

void drain_add(const struct sample *sample, const struct walk *so_far, struct saved_stack *saved)
{
    struct walk walk = *so_far;
    uint32_t depth = MAX(options.max_depth, walk.frame_count);
    if (!VEC_RESERVE(&frames, (size_t)depth + 1)) {
        result.dropped++;
        saved_stack_free(saved);
        return;
    }
    memcpy(frames.items, sample->frames, walk.frame_count * sizeof *frames.items);
    if (saved) {
        uint64_t time = sample_stack_time(sample);
        bool last_try = options.last || time + LONGEST_WAIT_NS < options.now ||
                        waiting_memory > options.memory_limit;
        if (last_try && sample->kind == SAMPLE_THREAD_STATE)
            newest_hurried = MAX(newest_hurried, time);
        walk_finish(&walk, saved, frames.items, depth, time, last_try);
        if (walk.end == WALK_DEFERRED && !last_try && keep_waiting(sample, &walk, saved))
            return;
    }
    if (!awaits_routes || !span_routes_may_help(sample->context) ||
        !keep_waiting(sample, &walk, NULL))
        deliver(*sample, &walk, saved);
    saved_stack_free(saved);
}

static void retry_waiting(void)
{
    __typeof__(waiting) before = waiting;
    waiting = (__typeof__(waiting)){0};
    waiting_memory = 0;
    VEC_FOREACH (kept, &before) {
        drain_add(&kept->sample, &kept->walk, kept->saved);
        free((void *)kept->sample.frames);
    }
    VEC_RELEASE(&before);
}

static void empty_ring(struct sampled_thread *thread)
{
    struct ring *ring = &thread->ring;
    bool has_looked = false;
    for (const struct ring_record *record; (record = ring_peek(ring));) {
        struct sample sample = {.time = record->time,
                                .weight_ns = record->weight_ns,
                                .thread_id = record->thread_id,
                                .label = record->label,
                                .frames = record->frames};
        if (ring_record_has_context(record))
            sample.context = ring_record_context(record);
        sample.weight_ns += missed_ticks_restore(thread, record, &has_looked);
        bool deferred = record->walk.end == WALK_DEFERRED;
        drain_add(&sample, &record->walk, deferred ? saved_stack_take(record->walk.ticket) : NULL);
        ring_consume(ring, record);
    }
}

uint64_t drain_newest_hurried(void)
{
    return newest_hurried;
}

void drain_configure(const struct drain_options *new_options)
{
    options = *new_options;
}

struct drain_result drain_samples(void)
{
    awaits_routes = true;
    for (uint32_t i = 0, count = sampler_shared.slot_count; i < count; i++)
        empty_ring(thread_slot(i));
    awaits_routes = false;
    retry_waiting();
    contexts_refresh();

    struct drain_result taken = result;
    result = (struct drain_result){0};
    taken.dropped += atomic_exchange(&sampler_shared.dropped, 0);
    taken.oldest_waiting = UINT64_MAX;
    VEC_FOREACH (kept, &waiting)
        taken.oldest_waiting = MIN(taken.oldest_waiting, kept->sample.time);
    return taken;
}
