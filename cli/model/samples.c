#include "cli/model/samples.h"

#include "cli/model/process_loader.h"
#include "lib/base/clock.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_fields.h"
#include "lib/events/universal_events.h"

static uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static uint64_t round_saturating(double value)
{
    return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

static struct thread_spans *spans_of(struct samples *samples, uint64_t thread_id)
{
    size_t index = map_index(&samples->threads, map_add_u64(&samples->threads, thread_id, NULL));
    if (index == samples->spans.count)
        VEC_PUSH(&samples->spans, (struct thread_spans){0});
    return &samples->spans.items[index];
}

void samples_name_thread(struct samples *samples, uint64_t thread_id, const char *name)
{
    if (strcmp(name, ".NET Server GC") == 0 || strcmp(name, ".NET BGC") == 0)
        spans_of(samples, thread_id)->is_collector = samples->has_collectors = true;
}

static bool is_collecting(const struct samples *samples, uint64_t thread_id)
{
    const struct map_entry *thread =
        samples->has_collectors ? map_find_u64(&samples->threads, thread_id) : NULL;
    return samples->collecting_thread == thread_id + 1 ||
           (thread && samples->spans.items[map_index(&samples->threads, thread)].is_collector);
}

static void add(struct process_loader *loader, struct weighing *weighing, enum view view,
                uint64_t weight)
{
    loader->process->view_samples[view]++;
    weighing->view = view;
    weighing->weight = weight;
    weight_sums_add(loader, weighing);
}

static void take_cpu_sample(struct process_loader *loader, const struct nettrace_event *event,
                            struct weighing *weighing)
{
    uint64_t period = loader->pass->period_ns;
    struct cpu_sample_fields sample = decode_cpu_sample(event);
    uint64_t ns = sample.whole ? multiply_saturating(sample.CpuMicroseconds, NS_PER_US)
                               : multiply_saturating(sample.Value, period ? period : NS_PER_MS);
    struct process *process = loader->process;
    if (event->frame_count > 0 && event->frames[event->frame_count - 1] ==
                                      SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED)) {
        add_saturating(&process->unsampled_cpu_ns, ns);
        if (event->frame_count == 1) /* and not the agent's own */
            weighing->request.route = ROUTE_ID_UNKNOWN;
    } else {
        process->cpu_samples++;
        add_saturating(&process->sampled_cpu_ns, ns);
        weighing->state = THREAD_RUNNING;
        weighing->in_gc = is_collecting(&loader->samples, event->thread_id);
    }
    add(loader, weighing, VIEW_CPU, ns);
}

static void end_wall_span(struct process_loader *loader, struct thread_spans *spans,
                          uint64_t timestamp)
{
    struct weighing *open = &spans->wall;
    if (!open->is_span || timestamp <= open->timestamp)
        return;
    uint64_t ns = run_pass_ticks_to_ns(loader->pass, timestamp - open->timestamp);
    add(loader, open, VIEW_WALL, ns);
    if (spans->in_managed_code)
        add(loader, open, VIEW_CPU, ns);
}

/* The runtime's sample weighs the time until that thread's next one, as in dotnet-trace. */
static void take_thread_sample(struct process_loader *loader, const struct nettrace_event *event,
                               struct weighing *weighing)
{
    struct thread_spans *spans = spans_of(&loader->samples, weighing->thread_id);
    loader->process->runtime_samples++;
    end_wall_span(loader, spans, weighing->timestamp);
    if (!spans->wall.is_span || weighing->timestamp >= spans->wall.timestamp) {
        spans->wall = *weighing;
        spans->wall.is_span = true;
        spans->in_managed_code = decode_thread_sample(event).Type == THREAD_SAMPLE_MANAGED;
    }
}

static void take_thread_state(struct process_loader *loader, const struct nettrace_event *event,
                              struct weighing *weighing)
{
    struct thread_spans *spans = spans_of(&loader->samples, weighing->thread_id);
    uint32_t state = decode_thread_state(event).State;
    loader->process->has_thread_time = true;
    end_wall_span(loader, spans, weighing->timestamp);
    spans->wall = *weighing;
    spans->in_managed_code = false;
    if (state != SELFTRACE_THREAD_READY && state != SELFTRACE_THREAD_BLOCKED)
        return;
    spans->wall.is_span = true;
    spans->wall.state = state == SELFTRACE_THREAD_READY ? THREAD_READY : THREAD_BLOCKED;
    const char *leaf = "waiting for a CPU";
    if (state == SELFTRACE_THREAD_BLOCKED) {
        struct buf *text = &loader->samples.text;
        buf_put_text(text, "blocked in ");
        size_t start = text->size;
        event_text_put(text, decode_thread_state(event).Call);
        leaf = text->size > start ? buf_text(text) : "blocked";
    }
    spans->wall.leaf = weight_sums_leaf(&loader->sums, leaf);
}

/*
 * From collect-linux: a thread leaves the CPU, for Value ticks on this stack. The specification and
 * PerfView put the event at the wait's end, as the agent's mirror does, but the recorder does not.
 */
static void take_context_switch(struct process_loader *loader, const struct nettrace_event *event,
                                struct weighing *weighing)
{
    uint64_t ticks = decode_context_switch(event).Value;
    loader->process->has_thread_time = true;
    uint64_t end = weighing->timestamp;
    add_saturating(&end, ticks);
    loader->newest = MAX(loader->newest, end);
    weighing->is_span = true;
    weighing->state = THREAD_BLOCKED;
    weighing->leaf = weight_sums_leaf(&loader->sums, "off the CPU");
    add(loader, weighing, VIEW_WALL, run_pass_ticks_to_ns(loader->pass, ticks));
}

static void take_allocation_tick(struct process_loader *loader, const struct nettrace_event *event,
                                 struct weighing *weighing)
{
    struct allocation_tick_fields tick = decode_allocation_tick(event);
    uint64_t bytes = tick.AllocationAmount64 ? tick.AllocationAmount64 : tick.AllocationAmount;
    loader->samples.weighed_ticks = true;
    add(loader, weighing, VIEW_ALLOC, bytes);
}

static void take_allocation_sample(struct process_loader *loader,
                                   const struct nettrace_event *event, struct weighing *weighing)
{
    uint64_t size = decode_allocation_sample(event).ObjectSize;
    loader->samples.has_allocation_samples = true;
    if (size != 0)
        add(loader, weighing, VIEW_ALLOC, MIN(allocation_sample_bytes(size), INT64_MAX));
}

static void take_native_allocation(struct process_loader *loader,
                                   const struct nettrace_event *event, struct weighing *weighing)
{
    struct native_allocation_fields told = decode_native_allocation(event);
    const char *whose = event_text_in(&loader->samples.text, told.TypeName);
    if (whose[0])
        weighing->leaf = weight_sums_leaf(&loader->sums, whose);
    add(loader, weighing, VIEW_NATIVE_ALLOC, told.Bytes);
}

static void take_exception(struct process_loader *loader, const struct nettrace_event *event,
                           struct weighing *weighing)
{
    add(loader, weighing, VIEW_EXCEPTIONS, 1);
    if (loader->process->from_agent)
        skipped_see_exception(loader, event, weighing);
}

static void take_contention_start(struct process_loader *loader, const struct nettrace_event *event,
                                  struct weighing *weighing)
{
    weighing->is_span = true;
    weighing->lock = decode_contention_start(event).LockID;
    weighing->lock_owner = lock_owners_find(&loader->process->lock_owners, event);
    spans_of(&loader->samples, weighing->thread_id)->lock = *weighing;
}

static void take_contention_stop(struct process_loader *loader, const struct nettrace_event *event,
                                 struct weighing *weighing)
{
    struct thread_spans *spans = spans_of(&loader->samples, weighing->thread_id);
    weighing->is_span = true;
    double measured = decode_contention_stop(event).DurationNs;
    uint64_t ns = measured > 0 ? round_saturating(measured) : 0;
    if (spans->lock.is_span && spans->lock.timestamp <= weighing->timestamp) {
        if (ns == 0)
            ns = run_pass_ticks_to_ns(loader->pass, weighing->timestamp - spans->lock.timestamp);
        *weighing = spans->lock;
    } else {
        uint64_t ticks = round_saturating((double)ns / loader->pass->ns_per_tick);
        weighing->timestamp -= MIN(ticks, weighing->timestamp);
    }
    spans->lock.is_span = false;
    add(loader, weighing, VIEW_CONTENTION, ns);
}

static void take_perf_sample(struct process_loader *loader, const struct nettrace_event *event,
                             struct weighing *weighing)
{
    struct perf_sample_fields sample = decode_perf_sample(event);
    const char *name = event_text_in(&loader->samples.text, sample.Event);
    size_t view = VIEW_PAGE_FAULTS;
    while (view < VIEW_TRACEPOINTS && strcmp(name, view_names[view]) != 0)
        view++;
    if (view == VIEW_TRACEPOINTS)
        weighing->leaf = weight_sums_leaf(&loader->sums, name);
    add(loader, weighing, (enum view)view, sample.Count);
}

/* What gives the events of a role their weight in a view. */
static const struct weigher {
    void (*take)(struct process_loader *loader, const struct nettrace_event *event,
                 struct weighing *weighing);
    bool has_labels; /* They are told with a thread's samples, and may be stale for other events. */
} weighers[] = {
    [ROLE_CPU_SAMPLE] = {take_cpu_sample, .has_labels = true},
    [ROLE_THREAD_SAMPLE] = {take_thread_sample},
    [ROLE_THREAD_STATE] = {take_thread_state, .has_labels = true},
    [ROLE_CONTEXT_SWITCH] = {take_context_switch},
    [ROLE_PERF_SAMPLE] = {take_perf_sample, .has_labels = true},
    [ROLE_ALLOCATION_TICK] = {take_allocation_tick},
    [ROLE_ALLOCATION_SAMPLE] = {take_allocation_sample},
    [ROLE_NATIVE_ALLOCATION] = {take_native_allocation},
    [ROLE_EXCEPTION] = {take_exception},
    [ROLE_CONTENTION_START] = {take_contention_start},
    [ROLE_CONTENTION_STOP] = {take_contention_stop},
};

bool samples_want(const struct process_loader *loader, enum event_role role)
{
    const struct process *process = loader->process;
    switch (role) {
    case ROLE_THREAD_SAMPLE:
        return !process->from_agent && process->cpu_samples == 0 &&
               process->info.sample_rate == 0 && !process->has_thread_time;
    case ROLE_CONTEXT_SWITCH:
        return !process->from_agent;
    case ROLE_ALLOCATION_TICK:
        return !loader->samples.has_allocation_samples;
    default:
        return role < COUNT_OF(weighers) && weighers[role].take;
    }
}

void samples_take(struct process_loader *loader, enum event_role role,
                  const struct nettrace_event *event, uint32_t stack)
{
    struct weighing weighing = {.stack = stack,
                                .thread_id = event->thread_id,
                                .timestamp = event->timestamp,
                                .request = contexts_tag(&loader->contexts)};
    if (weighers[role].has_labels)
        weighing.labels = labels_of_thread(&loader->labels, event->thread_id);
    buf_clear(&loader->samples.text);
    weighers[role].take(loader, event, &weighing);
}

/* Threads with nothing open are forgotten, so that the work is linear in the trace's size. */
void samples_end_chunk(struct process_loader *loader, bool gap_follows)
{
    struct samples *samples = &loader->samples;
    if (!gap_follows && !loader->process->has_thread_time)
        return;
    struct samples old = *samples;
    samples->threads = (struct map){0};
    memset(&samples->spans, 0, sizeof samples->spans);
    for (size_t i = 0; i < old.spans.count; i++) {
        struct thread_spans *spans = &old.spans.items[i];
        if (spans->wall.state != THREAD_UNKNOWN)
            end_wall_span(loader, spans, loader->newest);
        spans->wall.is_span = false;
        spans->lock.is_span &= !gap_follows;
        const uint64_t *id = map_key(&old.threads, &old.threads.entries.items[i]);
        if (spans->lock.is_span || spans->is_collector)
            *spans_of(samples, *id) = *spans;
    }
    map_release(&old.threads);
    VEC_RELEASE(&old.spans);
}

void samples_restart(struct process_loader *loader)
{
    struct process *process = loader->process;
    process->cpu_samples = process->runtime_samples = 0;
    process->sampled_cpu_ns = process->unsampled_cpu_ns = 0;
    memset(process->view_samples, 0, sizeof process->view_samples);
    loader->samples.collecting_thread = 0;
    skipped_release(&loader->samples.skipped);
}

void samples_release(struct samples *samples)
{
    map_release(&samples->threads);
    VEC_RELEASE(&samples->spans);
    skipped_release(&samples->skipped);
    live_release(&samples->live);
    buf_release(&samples->text);
}
