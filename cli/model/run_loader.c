/*
 * Names may follow the samples that use them, so the first pass weighs stacks of addresses and
 * names them at the end. A second pass, which names each stack as it comes, is needed only for
 * an observer, or where something late in the run changes the meaning of what came before.
 */
#include "cli/model/run_loader.h"

#include "cli/model/owners.h"
#include "cli/model/process_loader.h"
#include "lib/events/cut_stack.h"
#include "lib/events/providers.h"
#include "lib/events/runtime_events.h"

#define CACHED_STACKS 16384 /* a power of two */
#define MOST_PROCESSES 65536U
#define BACKGROUND_COLLECTION 1

struct cached_stack {
    uint64_t serial;
    uint64_t chain;
    const struct process_loader *loader;
    uint32_t file;
    uint32_t id;
};

struct run_loader {
    struct run_pass pass;
    const struct run_info *origin;
    struct debug_files *debug_files;
    FILE *plain_file; /* where the run is one such, else NULL */
    bool is_redacted;
    struct build_ids build_ids;
    VEC(struct process_loader *) processes;
    struct map processes_by_id;
    struct process_loader *current;
    uint32_t current_id;

    uint32_t files_begun; /* in both passes together */
    uint64_t event_count; /* the second pass counts down, since an open chunk may have grown */
    uint64_t sequence_gaps;
    struct cached_stack cache[CACHED_STACKS];
};

/* NULL with an error. */
static struct process_loader *find_loader(struct run_loader *self, uint32_t id, uint64_t timestamp,
                                          struct error *error)
{
    struct map_entry *entry = map_add_u64(&self->processes_by_id, id, NULL);
    if (!entry->pointer && self->processes.count >= MOST_PROCESSES) {
        error_set(error, "there are more processes than the limit of %u", MOST_PROCESSES);
        return NULL;
    }
    if (!entry->pointer) {
        struct process_loader *loader = entry->pointer =
            process_loader_new(&self->pass, id, timestamp);
        loader->symbols.build_ids = &self->build_ids;
        loader->symbols.debug_files = self->debug_files;
        loader->symbols.file = self->plain_file;
        loader->contexts.selection = &self->pass.options->selection;
        loader->contexts.is_redacted = self->is_redacted;
        VEC_PUSH(&self->processes, loader);
    }
    self->current_id = id;
    return self->current = entry->pointer;
}

static inline struct process_loader *
loader_of(struct run_loader *self, const struct nettrace_event *event, struct error *error)
{
    return self->current && self->current_id == event->process_id
               ? self->current
               : find_loader(self, event->process_id, event->timestamp, error);
}

static bool on_header(void *context, const struct nettrace_header *header, struct error *error)
{
    struct run_loader *self = context;
    struct run_pass *pass = &self->pass;
    pass->model->catalog.by_type.count = 0;
    pass->period_ns = header->sampling_period_ns;
    if (self->files_begun++ > 0)
        return true;
    struct run_info start = {0};
    run_info_take_header(&start, header);
    pass->ns_per_tick = 1e9 / (double)header->ticks_per_second;
    pass->start_ticks = header->start_ticks;
    pass->start_ns = self->origin ? run_info_ns_between(self->origin, &start) : 0;
    pass->model->start_unix_ms = (self->origin ? self->origin : &start)->start_unix_ms;
    if (header->format_version >= 6)
        return true;
    struct process_loader *loader =
        find_loader(self, header->process_id, header->start_ticks, error);
    if (loader)
        loader->own.info = start;
    return loader != NULL;
}

/* The stack's id in this pass. */
static uint32_t stack_of(struct run_loader *self, struct process_loader *loader,
                         const struct nettrace_event *event)
{
    uint64_t chain = loader->namer.is_logical ? contexts_chain(&loader->contexts) : 0;
    struct cached_stack *cached =
        &self->cache[(event->stack_serial + chain % (CACHED_STACKS - 1)) % CACHED_STACKS];
    if (cached->serial == event->stack_serial && cached->chain == chain &&
        cached->file == self->files_begun && cached->loader == loader)
        return cached->id;
    struct cut_stack room;
    if (!loader->process->from_agent &&
        strcmp(event->type->provider, UNIVERSAL_EVENTS_PROVIDER) != 0)
        event = cut_stack_mark(event, &room);
    size_t count = event->frame_count;
    const uint64_t *frames =
        chain ? contexts_join(&loader->contexts, event, &count) : event->frames;
    bool by_time = false;
    uint32_t id = self->pass.second
                      ? stack_namer_name(&loader->namer, frames, count, event->timestamp, &by_time)
                      : weight_sums_stack(&loader->sums, frames, count);
    if (!by_time)
        *cached = (struct cached_stack){event->stack_serial, chain, loader, self->files_begun, id};
    return id;
}

static void follow_chunks(struct process_loader *loader, const struct nettrace_event *event)
{
    struct run_info chunk;
    run_info_take_chunk_event(&chunk, event);
    bool gap = chunk.sequence != loader->last_chunk + 1;
    loader->last_chunk = chunk.sequence;
    loader->symbols.timeless = true;
    loader->namer.is_logical =
        run_info_has_logical_stacks(&chunk) && !loader->pass->options->physical;
    map_clear(&loader->labels.threads);
    samples_end_chunk(loader, gap);
}

static void count(struct process_loader *loader, const struct event_kind *kind)
{
    while (loader->counts.count <= kind->index)
        VEC_PUSH(&loader->counts, 0);
    loader->counts.items[kind->index]++;
}

/* What both passes do with an event. */
static inline void weigh(struct run_loader *self, struct process_loader *loader,
                         enum event_role role, const struct nettrace_event *event)
{
    if (role == ROLE_CHUNK)
        follow_chunks(loader, event);
    loader->newest = MAX(loader->newest, event->timestamp);
    /* The thread that starts a background collection goes on with the program's work. */
    if (role == ROLE_GC_START || role == ROLE_GC_STOP)
        loader->samples.collecting_thread =
            role == ROLE_GC_START && decode_gc_start(event).Type != BACKGROUND_COLLECTION
                ? event->thread_id + 1
                : 0;
    if (role == ROLE_METHOD && !loader->process->has_rundown)
        loader->process->has_rundown = strstr(event->type->provider, "Rundown") != NULL;
    if (role == ROLE_THREAD_LABELS)
        labels_take(&loader->labels, &self->pass.options->selection, event);
    if (role == ROLE_LIVE)
        live_take(loader, event);
    if (role == ROLE_THROWN)
        skipped_see_count(loader, event);
    if (role != ROLE_NONE && samples_want(loader, role))
        samples_take(loader, role, event, stack_of(self, loader, event));
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct run_loader *self = context;
    struct process_loader *loader = loader_of(self, event, error);
    if (!loader)
        return false;
    const struct event_kind *kind = catalog_kind_in_file(&self->pass.model->catalog, event->type);
    self->event_count++;
    contexts_see(&loader->contexts, kind->role, event);
    if (event->thread_name)
        process_loader_name_thread(loader, event->thread_id, event->thread_name);
    if (process_loader_selects(loader, event))
        count(loader, kind);
    weigh(self, loader, kind->role, event);
    if (lock_owners_may_want(kind->id) && !loader->process->from_agent)
        lock_owners_take(&loader->process->lock_owners, event);
    if (kind->role != ROLE_NONE && kind->role != ROLE_CPU_SAMPLE &&
        kind->role != ROLE_THREAD_SAMPLE)
        process_loader_take_event(loader, kind->role, event);
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    struct run_loader *self = context;
    add_saturating(&self->sequence_gaps, count);
}

static bool on_event_again(void *context, const struct nettrace_event *event, struct error *error)
{
    struct run_loader *self = context;
    struct run_pass *pass = &self->pass;
    if (self->event_count == 0)
        return true;
    self->event_count--;
    struct process_loader *loader = loader_of(self, event, error);
    if (!loader || !loader->selected)
        return loader != NULL;

    const struct model_observer *observer = pass->options->observer;
    bool has_stack = observer && event->frame_count > 0;
    const struct event_kind *kind = catalog_kind_in_file(&self->pass.model->catalog, event->type);
    contexts_see(&loader->contexts, kind->role, event);
    struct model_event observed = {
        .raw = event,
        .kind = kind,
        .process = loader->process,
        .process_index = loader->process_index,
        .time_ns = run_pass_time(pass, event->timestamp),
        .stack = has_stack ? stack_of(self, loader, event) : STACK_NONE,
        .selected = process_loader_selects(loader, event),
    };
    struct context_texts texts;
    struct sample_context told;
    if (observer && loader->contexts.applies) {
        told = contexts_describe(&loader->contexts, &loader->contexts.tag, &texts);
        observed.context = &told;
    }
    pass->event = &observed;
    if (observed.selected)
        count(loader, observed.kind);
    weigh(self, loader, observed.kind->role, event);
    pass->event = NULL;
    for (; observer; observer = observer->next) {
        if (observer->event && (observed.selected || observer->all_events))
            observer->event(observer->context, &observed);
    }
    return true;
}

static bool read_again(struct run_loader *self, const struct trace_run *run, struct error *error)
{
    /* For observers, until the whole trace's extent is known. */
    const struct selection *selection = &self->pass.options->selection;
    self->pass.model->from_ns = selection->from_ns;
    self->pass.model->to_ns = selection->to_ns > 0 ? selection->to_ns : UINT64_MAX;
    VEC_FOREACH (loader, &self->processes)
        process_loader_restart(*loader);
    self->pass.second = true;
    struct trace_sink sink = {{.header = on_header, .event = on_event_again},
                              .context = self,
                              .redacts_contexts = true,
                              .ignores_exception_texts = !self->pass.options->observer};
    if (trace_stream_run(run, &sink, NULL, error) == TRACE_FAILED)
        return false;
    if (self->event_count > 0)
        warnings_add(&self->pass.model->warnings,
                     "%s: part of the run was deleted while it was read", run->files[0].path);
    VEC_FOREACH (loader, &self->processes) {
        if (!(*loader)->selected)
            continue;
        samples_end_chunk(*loader, true);
        live_end_pass(*loader);
    }
    for (const struct model_observer *each = self->pass.options->observer; each;
         each = each->next) {
        if (each->run_ended)
            each->run_ended(each->context);
    }
    return true;
}

/* What a single pass gets wrong, or NULL. */
static const char *reason_to_read_again(const struct process_loader *loader)
{
    if (loader->symbols.methods.any_reused)
        return "methods were unloaded, and from a pipe some may get the wrong name";
    if (loader->samples.weighed_ticks && loader->samples.has_allocation_samples)
        return "allocations are sampled in two ways, and from a pipe some may count twice";
    if (loader->named_threads.count > 0)
        return "from a pipe, --thread misses what a thread did before it had its name";
    return NULL;
}

static void select_processes(struct run_loader *self, const struct trace_run *run, bool whole)
{
    /* The agent's gaps only mirror its Loss events. A version 6 file's belong to no one process. */
    uint64_t gaps = self->sequence_gaps;
    VEC_FOREACH (each, &self->processes) {
        struct process_loader *loader = *each;
        const char *wanted = self->pass.options->selection.process;
        loader->own.whole = whole;
        loader->own.in_folder = run->in_folder;
        loader->own.file_count = self->files_begun;
        if (!loader->own.from_agent && (!wanted || process_is(&loader->own, wanted))) {
            process_add_loss(&loader->own, "sequence_gap", "events", gaps);
            gaps = 0;
        }
        samples_end_chunk(loader, true);
        live_end_pass(loader);
        lock_owners_index(&loader->own.lock_owners);
        owners_take_process(self->pass.model, &loader->own, &loader->symbols);
        process_loader_finish(loader);
    }
    VEC_FOREACH (loader, &self->processes) {
        if ((*loader)->selected)
            (*loader)->process = &self->pass.model->processes.items[(*loader)->process_index];
    }
}

static bool finish(struct run_loader *self, const struct trace_run *run, bool whole,
                   struct error *error)
{
    struct model *model = self->pass.model;
    size_t earlier = model->processes.count;
    select_processes(self, run, whole);
    if (model->processes.count == earlier)
        return true;
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < self->processes.count; i++)
        reason = self->processes.items[i]->selected ? reason_to_read_again(self->processes.items[i])
                                                    : NULL;
    bool again = run->files[0].is_regular && (reason || self->pass.options->observer);
    if (again && !read_again(self, run, error))
        return false;
    if (reason && !again)
        warnings_add(&model->warnings, "%s: %s; read the trace from a file", run->files[0].path,
                     reason);
    VEC_FOREACH (each, &self->processes) {
        struct process_loader *loader = *each;
        if (loader->selected && !again)
            weight_sums_settle(loader);
        for (size_t i = 0; loader->selected && i < VIEW_COUNT; i++) {
            add_saturating(&model->left_out[i].all, loader->sums.left_out[i].all);
            add_saturating(&model->left_out[i].unknown, loader->sums.left_out[i].unknown);
        }
        for (size_t i = 0; loader->selected && i < loader->counts.count; i++)
            model->catalog.kinds.items[i]->count += loader->counts.items[i];
    }
    return true;
}

static void run_loader_free(struct run_loader *self)
{
    VEC_FOREACH (loader, &self->processes)
        process_loader_free(*loader);
    VEC_RELEASE(&self->processes);
    map_release(&self->processes_by_id);
    build_ids_release(&self->build_ids);
    if (self->plain_file)
        fclose(self->plain_file);
    free(self);
}

enum trace_outcome run_load(struct model *model, const struct trace_run *run,
                            const struct model_options *options, const struct run_info *origin,
                            struct debug_files *debug_files, struct error *error)
{
    if (options->observer && !run->files[0].is_regular) {
        error_set(error, "%s: this report reads the trace twice, so it needs a file and not a pipe",
                  run->files[0].path);
        return TRACE_FAILED;
    }
    struct run_loader *self = calloc(1, sizeof *self);
    self->pass = (struct run_pass){.model = model, .options = options};
    self->origin = origin;
    self->is_redacted = run->redacted;
    self->debug_files = debug_files;
    if (run->file_count == 1 && run->files[0].is_regular && !run->redacted)
        self->plain_file = unpack_open_if_plain(run->files[0].path);

    /* Only observers read an exception's texts, and they see only the second pass. */
    struct trace_sink sink = {{on_header, on_event, on_lost, NULL},
                              .context = self,
                              .ignores_exception_texts = true,
                              .redacts_contexts = true};
    enum trace_outcome outcome = trace_stream_run(run, &sink, &model->warnings, error);
    if (outcome <= TRACE_PARTIAL && !finish(self, run, outcome == TRACE_WHOLE, error))
        outcome = TRACE_FAILED;
    run_loader_free(self);
    return outcome;
}
