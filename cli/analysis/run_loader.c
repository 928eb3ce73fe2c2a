/*
 * Names may follow the samples that use them, so the first reading weighs stacks of addresses and
 * names them at the end. A second reading, which names each stack as it comes, is needed only for
 * an observer, or where an address held different code at different times.
 */
#include "cli/analysis/run_loader.h"

#include <errno.h>

#include "cli/analysis/namer.h"
#include "cli/analysis/samples.h"

#define CACHED_STACKS 16384 /* a power of two */

struct cached_stack {
    uint64_t serial;
    uint32_t file;
    uint32_t id;
};

struct loader {
    struct model *model;
    const struct model_observer *observer;
    struct process *process;
    struct symbols symbols;
    struct namer namer;
    struct samples samples;
    struct stack_table addresses;

    bool second_reading;
    uint32_t files_begun; /* in both readings together */
    uint32_t pointer_size;
    VEC(struct event_kind *) kinds; /* by the index of a type of the current file */
    uint64_t event_count; /* the second reading counts down, since an open chunk may have grown */
    uint64_t newest;
    uint64_t sequence_gaps;
    uint32_t last_chunk;
    struct cached_stack cache[CACHED_STACKS];
};

static bool out_of_memory(struct error *error)
{
    return error_set_system(error, ENOMEM, "cannot hold the trace's stacks and names");
}

static bool on_header(void *context, const struct nettrace_header *header, struct error *error)
{
    struct loader *loader = context;
    (void)error;
    if (loader->files_begun++ == 0) {
        run_info_take_header(&loader->process->info, header);
        loader->newest = header->start_ticks;
    }
    loader->kinds.count = 0;
    loader->pointer_size = header->pointer_size;
    loader->samples.ns_per_tick = 1e9 / (double)header->ticks_per_second;
    loader->samples.period_ns = header->sampling_period_ns;
    return true;
}

static struct event_kind *kind_of(struct loader *loader, const struct nettrace_type *type)
{
    while (loader->kinds.count <= type->index) {
        if (!VEC_PUSH(&loader->kinds, NULL))
            return NULL;
    }
    struct event_kind **kind = &loader->kinds.items[type->index];
    if (!*kind)
        *kind = catalog_kind_of(&loader->model->catalog, type);
    return *kind;
}

/* The stack's id in the table that this reading weighs onto. */
static uint32_t stack_of(struct loader *loader, const struct nettrace_event *event)
{
    struct cached_stack *cached = &loader->cache[event->stack_serial % CACHED_STACKS];
    if (cached->serial == event->stack_serial && cached->file == loader->files_begun)
        return cached->id;
    bool by_time = false;
    uint32_t id = loader->second_reading
                      ? namer_stack(&loader->namer, event->frames, event->frame_count,
                                    event->timestamp, &by_time)
                      : stack_table_add(&loader->addresses, event->frames,
                                        event->frame_count * sizeof *event->frames);
    if (!by_time)
        *cached = (struct cached_stack){event->stack_serial, loader->files_begun, id};
    return id;
}

static void follow_chunks(struct loader *loader, const struct nettrace_event *event)
{
    struct run_info chunk;
    run_info_take_chunk_event(&chunk, event);
    if (chunk.sequence != loader->last_chunk + 1)
        samples_break(&loader->samples);
    loader->last_chunk = chunk.sequence;
    loader->symbols.timeless = true;
}

static bool weigh(struct loader *loader, enum event_role role, const struct nettrace_event *event)
{
    if (role == ROLE_CHUNK)
        follow_chunks(loader, event);
    if (!samples_want(&loader->samples, role))
        return true;
    uint32_t stack = stack_of(loader, event);
    return stack != STACK_NONE && samples_take(&loader->samples, role, event, stack);
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct loader *loader = context;
    struct event_kind *kind = kind_of(loader, event->type);
    if (!kind)
        return out_of_memory(error);
    kind->count++;
    loader->event_count++;
    loader->newest = MAX(loader->newest, event->timestamp);
    if (kind->role == ROLE_NONE)
        return true;
    bool ok = weigh(loader, kind->role, event);
    if (ok && kind->role != ROLE_CPU_SAMPLE && kind->role != ROLE_THREAD_SAMPLE)
        ok = symbols_take_event(&loader->symbols, kind->role, event) &&
             process_take_event(loader->process, kind->role, event);
    return ok || out_of_memory(error);
}

static void on_lost(void *context, uint64_t count)
{
    struct loader *loader = context;
    add_saturating(&loader->sequence_gaps, count);
}

static int64_t time_since_start(const struct loader *loader, uint64_t timestamp)
{
    uint64_t start = loader->process->info.start_ticks;
    return timestamp >= start ? (int64_t)samples_ticks_to_ns(&loader->samples, timestamp - start)
                              : -(int64_t)samples_ticks_to_ns(&loader->samples, start - timestamp);
}

static bool on_event_again(void *context, const struct nettrace_event *event, struct error *error)
{
    struct loader *loader = context;
    if (loader->event_count == 0)
        return true;
    loader->event_count--;
    const struct event_kind *kind = kind_of(loader, event->type);
    if (!kind || !weigh(loader, kind->role, event))
        return out_of_memory(error);
    if (!loader->observer)
        return true;

    struct model_event observed = {
        .raw = event,
        .kind = kind,
        .process = loader->process,
        .pointer_size = loader->pointer_size,
        .time_ns = time_since_start(loader, event->timestamp),
        .stack = event->frame_count > 0 ? stack_of(loader, event) : STACK_NONE,
    };
    if (event->frame_count > 0 && observed.stack == STACK_NONE)
        return out_of_memory(error);
    return loader->observer->event(loader->observer->context, &observed, error);
}

static bool read_again(struct loader *loader, const struct trace_run *run, struct error *error)
{
    stack_table_release(&loader->addresses);
    samples_restart(&loader->samples, &loader->model->stacks);
    loader->second_reading = true;
    struct trace_sink sink = {{.header = on_header, .event = on_event_again}, .context = loader};
    if (trace_stream_run(run, &sink, NULL, error) == TRACE_FAILED)
        return false;
    if (loader->event_count > 0)
        warnings_add(&loader->model->warnings, "%s: part of the run was deleted while it was read",
                     run->files[0].path);
    return !loader->observer || loader->observer->run_ended(loader->observer->context, error);
}

static bool name_stacks(struct loader *loader, struct error *error)
{
    for (size_t i = 0; i < loader->addresses.weights.count; i++) {
        size_t size;
        const uint64_t *frames = stack_table_frames(&loader->addresses, i, &size);
        bool by_time = false;
        uint32_t id = namer_stack(&loader->namer, frames, size / sizeof *frames, 0, &by_time);
        if (id == STACK_NONE)
            return out_of_memory(error);
        for (size_t view = 0; view < VIEW_COUNT; view++)
            add_saturating(&loader->model->stacks.weights.items[id].of[view],
                           loader->addresses.weights.items[i].of[view]);
    }
    return true;
}

static bool finish(struct loader *loader, const struct trace_run *run, struct error *error)
{
    struct process *process = loader->process;
    process->file_count = loader->files_begun;
    process->duration_ns = (uint64_t)time_since_start(loader, loader->newest);
    /* The agent's gaps only mirror its Loss events, for other tools. */
    uint64_t gaps = process->from_agent ? 0 : loader->sequence_gaps;
    if (!process_add_loss(process, "sequence_gap", "events", gaps) ||
        !symbols_index(&loader->symbols))
        return out_of_memory(error);

    bool reused = loader->symbols.methods.any_reused;
    if (run->files[0].is_regular && (reused || loader->observer))
        return read_again(loader, run, error);
    if (reused)
        warnings_add(&loader->model->warnings,
                     "%s: methods were unloaded, and from a pipe some may get the wrong name; "
                     "read the trace from a file",
                     run->files[0].path);
    return name_stacks(loader, error);
}

static void loader_free(struct loader *loader)
{
    symbols_release(&loader->symbols);
    namer_release(&loader->namer);
    samples_release(&loader->samples);
    stack_table_release(&loader->addresses);
    VEC_RELEASE(&loader->kinds);
    free(loader);
}

enum trace_outcome run_load(struct model *model, const struct trace_run *run,
                            const struct model_options *options, struct error *error)
{
    if (options->observer && !run->files[0].is_regular) {
        error_set(error, "%s: this report reads the trace twice, so it needs a file and not a pipe",
                  run->files[0].path);
        return TRACE_FAILED;
    }
    struct loader *loader = calloc(1, sizeof *loader);
    if (!loader || !VEC_PUSH(&model->processes, (struct process){0})) {
        free(loader);
        out_of_memory(error);
        return TRACE_FAILED;
    }
    loader->model = model;
    loader->observer = options->observer;
    loader->process = &model->processes.items[model->processes.count - 1];
    loader->symbols.with_signatures = options->with_signatures;
    loader->namer = (struct namer){.model = model, .symbols = &loader->symbols};
    loader->samples = (struct samples){.table = &loader->addresses, .process = loader->process};

    struct trace_sink sink = {{on_header, on_event, on_lost, NULL}, .context = loader};
    enum trace_outcome outcome = trace_stream_run(run, &sink, &model->warnings, error);
    loader->process->whole = outcome == TRACE_WHOLE;
    if (outcome == TRACE_UNREADABLE)
        model->processes.count--;
    else if (outcome != TRACE_FAILED && !finish(loader, run, error))
        outcome = TRACE_FAILED;
    loader_free(loader);
    return outcome;
}
