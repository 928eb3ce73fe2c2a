#include "cli/analysis/samples.h"

#include "lib/base/clock.h"
#include "lib/base/cursor.h"
#include "lib/nettrace/selftrace_events.h"

#define THREAD_SAMPLE_MANAGED 2

static uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* Another writer's sample has only Value, which counts sampling periods. */
static void take_cpu_sample(struct samples *samples, const struct nettrace_event *event,
                            uint32_t stack)
{
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    uint64_t periods = cursor_varuint(&payload);
    uint64_t ns =
        payload.left > 0
            ? multiply_saturating(cursor_varuint(&payload), NS_PER_US)
            : multiply_saturating(periods, samples->period_ns ? samples->period_ns : NS_PER_MS);
    add_saturating(&samples->table->weights.items[stack].of[VIEW_CPU], ns);

    struct process *process = samples->process;
    if (event->frame_count > 0 &&
        event->frames[0] == SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED)) {
        add_saturating(&process->unsampled_cpu_ns, ns);
    } else {
        process->cpu_samples++;
        add_saturating(&process->sampled_cpu_ns, ns);
    }
}

/* The runtime's sample weighs the time until that thread's next one, as in dotnet-trace. */
static bool take_thread_sample(struct samples *samples, const struct nettrace_event *event,
                               uint32_t stack)
{
    bool added;
    const struct map_entry *thread = VEC_RESERVE(&samples->last, 1)
                                         ? map_add_u64(&samples->threads, event->thread_id, &added)
                                         : NULL;
    if (!thread)
        return false;
    samples->last.count += added;
    struct last_sample *last = &samples->last.items[map_index(&samples->threads, thread)];
    samples->process->runtime_samples++;
    if (!added && event->timestamp < last->timestamp)
        return true;
    if (!added) {
        uint64_t ns = samples_ticks_to_ns(samples, event->timestamp - last->timestamp);
        struct weights *weights = &samples->table->weights.items[last->stack];
        add_saturating(&weights->of[VIEW_WALL], ns);
        if (last->in_managed_code)
            add_saturating(&weights->of[VIEW_CPU], ns);
    }
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    *last = (struct last_sample){event->timestamp, stack,
                                 cursor_u32(&payload) == THREAD_SAMPLE_MANAGED};
    return true;
}

bool samples_take(struct samples *samples, enum event_role role, const struct nettrace_event *event,
                  uint32_t stack)
{
    if (role == ROLE_THREAD_SAMPLE)
        return take_thread_sample(samples, event, stack);
    take_cpu_sample(samples, event, stack);
    return true;
}

void samples_restart(struct samples *samples, struct stack_table *table)
{
    struct process *process = samples->process;
    process->cpu_samples = process->runtime_samples = 0;
    process->sampled_cpu_ns = process->unsampled_cpu_ns = 0;
    samples->table = table;
    samples_break(samples);
}

void samples_break(struct samples *samples)
{
    map_clear(&samples->threads);
    samples->last.count = 0;
}

void samples_release(struct samples *samples)
{
    map_release(&samples->threads);
    VEC_RELEASE(&samples->last);
}
