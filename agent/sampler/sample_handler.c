/* What runs in the signal handler. Its only system calls read clocks and guard reads of the heap.
 */
#include "agent/sampler/contexts.h"
#include "agent/sampler/missed_ticks.h"
#include "agent/sampler/thread.h"
#include "lib/base/clock.h"
#include "lib/base/handler.h"

/* si_value: a tag that no pointer has, the slot's generation, and its index. */
#define VALUE_TAG UINT64_C(0x5e1f)
enum {
    TAG_SHIFT = 48,
    GENERATION_SHIFT = 16
};

HANDLER_DATA struct sampler_shared sampler_shared;
struct sampled_thread *_Atomic slot_groups[MAX_SLOT_GROUPS];

void *thread_signal_value(const struct sampled_thread *thread)
{
    return (void *)(VALUE_TAG << TAG_SHIFT | (uint64_t)thread->generation << GENERATION_SHIFT |
                    thread->index);
}

HANDLER_CODE bool sampler_owns_signal(const siginfo_t *info)
{
    return info->si_code == SI_TIMER &&
           (uintptr_t)info->si_value.sival_ptr >> TAG_SHIFT == VALUE_TAG;
}

static struct sampled_thread *find_thread(const siginfo_t *info)
{
    uint32_t index = (uint16_t)(uintptr_t)info->si_value.sival_ptr;
    __builtin_prefetch(&slot_groups[index / SLOTS_PER_GROUP]);
    if (index >= sampler_shared.slot_count)
        return NULL;
    struct sampled_thread *thread = thread_slot(index);
    return thread_signal_value(thread) == info->si_value.sival_ptr ? thread : NULL;
}

/* See first_sample.h. The limits keep one sample from standing for much more than any other. */
HANDLER_CODE static uint64_t weigh_first(struct sampled_thread *thread, uint64_t used)
{
    int64_t step = sampler_shared.step_ns;
    int64_t half_balance = sampler_shared.balance_ns / 2;
    int64_t paid = MIN(MAX(half_balance, -step * 3 / 4), 2 * step);
    sampler_shared.balance_ns -= paid;
    thread->ahead_ns = step - (int64_t)used;
    thread->fresh = false;
    return (uint64_t)(step + paid);
}

/* Returns the part of `used` that a sample may stand for. */
HANDLER_CODE static uint64_t skip_missed(struct sampled_thread *thread, uint64_t used)
{
    struct missed_ticks ticks = missed_ticks_of(thread, used);
    atomic_store_explicit(&thread->ticked_cpu, ticks.ticked_cpu, memory_order_relaxed);
    atomic_store_explicit(&thread->shortfall_ns, ticks.shortfall_ns, memory_order_relaxed);
    if (ticks.missed_ns > 0) {
        thread->skipped_cpu += ticks.missed_ns;
        sampler_shared.missed_ns += ticks.missed_ns;
    }
    return used - ticks.missed_ns;
}

HANDLER_CODE void sampler_take_sample(const siginfo_t *info, const void *context)
{
    struct sampled_thread *thread = find_thread(info);
    if (!thread || thread->holds != 0)
        return;
    /* The record's place, which is the start if the ring is empty, arrives during the call. */
    __builtin_prefetch(ring_at(&thread->ring, thread->ring.head), 1);
    __builtin_prefetch(thread->ring.bytes, 1);
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t sampled = atomic_load_explicit(&thread->sampled_cpu, memory_order_relaxed);
    if (cpu <= sampled)
        return;
    atomic_store_explicit(&thread->sampled_cpu, cpu, memory_order_relaxed);
    uint64_t used = skip_missed(thread, cpu - sampled);

    uint32_t depth = sampler_shared.max_depth;
    depth = MIN(depth, (uint32_t)(thread->ring.size / 2 / sizeof(uint64_t)));
    struct ring_record *record = ring_reserve(&thread->ring, depth);
    if (!record) {
        thread->skipped_cpu += used;
        sampler_shared.dropped++;
        return;
    }
    record->thread_id = (uint32_t)thread->tid;
    record->label = atomic_load_explicit(&thread->label, memory_order_relaxed);
    record->time = clock_now();
    record->missed_ns = thread->fresh ? 0 : (uint32_t)MIN(cpu - sampled - used, UINT32_MAX);
    record->weight_ns = thread->fresh ? weigh_first(thread, used) : used;
    thread->reading = 1;
    walk_in_handler(context, thread->bounds, record->frames, depth, &record->walk);
    struct sample_context *whose = ring_record_context(record);
    bool is_puzzled = context_take(
        whose, &(struct context_source){context, true, thread->tid, thread->bounds, NULL});
    atomic_store_explicit(&thread->reading, 0, memory_order_release);
    bool deferred = record->walk.end == WALK_DEFERRED;
    if (ring_commit(&thread->ring, record, sample_context_size(whose)) > thread->ring.size / 4 ||
        is_puzzled || (deferred && walk_wants_collector()))
        bell_ring(sampler_shared.collector);
}

bool sampler_handlers_reading(void)
{
    for (uint32_t i = 0, count = sampler_shared.slot_count; i < count; i++)
        if (thread_slot(i)->reading)
            return true;
    return false;
}
