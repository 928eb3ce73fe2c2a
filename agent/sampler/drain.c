#include "agent/sampler/drain.h"

#include "agent/sampler/thread.h"
#include "lib/base/clock.h"
#include "lib/nettrace/selftrace_events.h"

/* The runtime announces a method within about 100 ms. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)

struct waiting_walk {
    struct ring_record *record;
    struct walk_rest *rest;
};

static VEC(struct waiting_walk) waiting;
static size_t waiting_memory;
/* The sample in hand, with room for the deepest stack and a marker. */
static VEC(uint64_t) frames;

static size_t memory_of(const struct waiting_walk *walk)
{
    return ring_record_size(walk->record->walk.frame_count) + walk_rest_size(walk->rest);
}

static void deliver(const struct drain_options *options, const struct ring_record *record,
                    const struct walk *walk)
{
    uint32_t count = walk->frame_count;
    if (walk->end == WALK_TRUNCATED)
        frames.items[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_TRUNCATED);
    else if (walk->end == WALK_UNKNOWN_STACK)
        frames.items[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_STACK);
    else if (walk->end != WALK_ROOT)
        frames.items[count++] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_BROKEN);
    options->deliver(&(struct sample){
        .time = record->time,
        .weight_ns = record->weight_ns,
        .thread_id = record->thread_id,
        .epoch = walk->epoch,
        .frame_count = count,
        .frames = frames.items,
    });
}

/* Keeps the walk in hand, and owns `rest` if it succeeds. */
static bool keep_waiting(const struct ring_record *record, const struct walk *walk,
                         struct walk_rest *rest)
{
    struct waiting_walk kept = {.record = malloc(ring_record_size(walk->frame_count)),
                                .rest = rest};
    if (!kept.record || !VEC_PUSH(&waiting, kept)) {
        free(kept.record);
        return false;
    }
    *kept.record = *record;
    kept.record->walk = *walk;
    memcpy(kept.record->frames, frames.items, walk->frame_count * sizeof *frames.items);
    waiting_memory += memory_of(&kept);
    return true;
}

static void take_record(const struct drain_options *options, const struct ring_record *record,
                        struct walk_rest *rest, struct drain_result *result)
{
    struct walk walk = record->walk;
    uint32_t depth = sampler_shared.max_depth;
    depth = MAX(depth, walk.frame_count);
    if (!VEC_RESERVE(&frames, (size_t)depth + 1)) {
        result->dropped++;
        if (rest)
            walk_rest_free(rest);
        return;
    }
    memcpy(frames.items, record->frames, walk.frame_count * sizeof *frames.items);
    if (rest) {
        bool last_try = options->last || record->time + LONGEST_WAIT_NS < options->now ||
                        waiting_memory > options->memory_limit;
        walk_finish(&walk, rest, frames.items, depth, record->time, last_try);
        if (walk.end == WALK_DEFERRED && !last_try && keep_waiting(record, &walk, rest)) {
            result->oldest_waiting = MIN(result->oldest_waiting, record->time);
            return;
        }
        walk_rest_free(rest);
    }
    deliver(options, record, &walk);
    result->delivered++;
}

static void retry_waiting(const struct drain_options *options, struct drain_result *result)
{
    __typeof__(waiting) before = waiting;
    waiting = (__typeof__(waiting)){0};
    waiting_memory = 0;
    VEC_FOREACH (walk, &before) {
        take_record(options, walk->record, walk->rest, result);
        free(walk->record);
    }
    VEC_RELEASE(&before);
}

struct drain_result drain_samples(const struct drain_options *options)
{
    struct drain_result result = {.dropped = atomic_exchange(&sampler_shared.dropped, 0),
                                  .oldest_waiting = UINT64_MAX};
    retry_waiting(options, &result);
    for (uint32_t i = 0, count = sampler_shared.slot_count; i < count; i++) {
        struct ring *ring = &thread_slot(i)->ring;
        for (const struct ring_record *record; (record = ring_peek(ring));) {
            bool deferred = record->walk.end == WALK_DEFERRED;
            take_record(options, record, deferred ? walk_rest_take(record->walk.ticket) : NULL,
                        &result);
            ring_consume(ring, record);
        }
    }
    return result;
}
