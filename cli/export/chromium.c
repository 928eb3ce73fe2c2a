/* Chromium's Trace Event format: a timeline of each thread's stacks, with GC and JIT spans. */

#include "cli/base/json_file.h"
#include "cli/export/export.h"

/* Spans on one track must nest, so GC and JIT get tracks beyond the kernel's thread ids. */
#define FIRST_OWN_TRACK (1U << 30)
#define INSTANT_FRAMES 16
/* Eighths of a microsecond add up exactly as doubles. DevTools drops a span that seems to overlap.
 */
#define EXACT_STEP_NS 125

struct timeline {
    struct json_file out;
    const struct model *model;
    enum view view;
    uint64_t pid;
    uint64_t track;
    uint64_t own_tracks;
    struct map pids; /* those in use: a PID comes again after exec */
    struct buf text;
};

static void begin_event(struct timeline *timeline, const char *phase, const char *category,
                        const char *name, uint64_t time_ns)
{
    struct json_file *out = &timeline->out;
    json_file_begin(out, NULL, '{');
    json_file_text(out, "ph", phase);
    json_file_text(out, "cat", category);
    json_file_text(out, "name", name);
    json_file_number(out, "pid", timeline->pid);
    json_file_number(out, "tid", timeline->track);
    json_file_microseconds(out, "ts", time_ns);
}

static void end_with_arguments(struct timeline *timeline)
{
    json_file_end(&timeline->out, '}');
    json_file_end(&timeline->out, '}');
}

/* Gives the current process or track the name in `text`, and empties that. */
static void write_name(struct timeline *timeline, const char *what)
{
    begin_event(timeline, "M", "__metadata", what, 0);
    json_file_begin(&timeline->out, "args", '{');
    json_file_text(&timeline->out, "name", buf_text(&timeline->text));
    end_with_arguments(timeline);
    buf_clear(&timeline->text);
}

static void begin_span(struct timeline *timeline, const char *category, const char *name,
                       int64_t start_ns, uint64_t duration_ns)
{
    begin_event(timeline, "X", category, name, time_since_start(start_ns));
    json_file_microseconds(&timeline->out, "dur", duration_ns);
    json_file_begin(&timeline->out, "args", '{');
}

/* Ends the frames of `from` and begins those of `to`, but for those that they share. */
static void change_stack(struct timeline *timeline, uint32_t from, uint32_t to, uint64_t time_ns)
{
    const struct model *model = timeline->model;
    size_t old_depth = 0, new_depth = 0, shared = 0;
    const uint32_t *old = from == STACK_NONE ? NULL : model_stack(model, from, &old_depth);
    const uint32_t *new = to == STACK_NONE ? NULL : model_stack(model, to, &new_depth);
    while (shared < old_depth && shared < new_depth && old[shared] == new[shared])
        shared++;
    const char *category = view_names[timeline->view];
    time_ns -= time_ns % EXACT_STEP_NS;
    while (old_depth > shared) {
        begin_event(timeline, "E", category, model_function_name(model, old[--old_depth]), time_ns);
        json_file_end(&timeline->out, '}');
    }
    while (shared < new_depth) {
        begin_event(timeline, "B", category, model_function_name(model, new[shared++]), time_ns);
        json_file_end(&timeline->out, '}');
    }
}

/*
 * Each span lasts exactly its weight, so that a viewer's sums are the model's. A CPU sample is
 * taken at the end of its time, and one that nearly meets the last is moved to meet it.
 */
static void write_spans(struct timeline *timeline, const struct timed_sample *samples, size_t count)
{
    bool exact = view_infos[timeline->view].has_spans;
    uint32_t stack = STACK_NONE;
    uint64_t end = 0;
    for (const struct timed_sample *sample = samples; sample < samples + count; sample++) {
        uint64_t start = sample->time_ns - (exact ? 0 : MIN(sample->time_ns, sample->weight));
        if (start > end && (exact || start - end > sample->weight / 2)) {
            change_stack(timeline, stack, STACK_NONE, end);
            stack = STACK_NONE;
            end = start;
        }
        change_stack(timeline, stack, sample->stack, end);
        stack = sample->stack;
        add_saturating(&end, sample->weight);
    }
    change_stack(timeline, stack, STACK_NONE, end);
}

static void write_instants(struct timeline *timeline, const struct timed_sample *samples,
                           size_t count)
{
    struct json_file *out = &timeline->out;
    const struct model *model = timeline->model;
    for (const struct timed_sample *sample = samples; sample < samples + count; sample++) {
        size_t depth;
        const uint32_t *functions = model_stack(model, sample->stack, &depth);
        begin_event(timeline, "I", view_names[timeline->view],
                    model_function_name(model, functions[depth - 1]), sample->time_ns);
        json_file_text(out, "s", "t");
        json_file_begin(out, "args", '{');
        json_file_number(out, view_json_unit(timeline->view), sample->weight);
        json_file_begin(out, "stack", '[');
        for (size_t i = 1; i <= MIN(depth, INSTANT_FRAMES); i++)
            json_file_text(out, NULL, model_function_name(model, functions[depth - i]));
        json_file_end(out, ']');
        end_with_arguments(timeline);
    }
}

static void start_own_track(struct timeline *timeline)
{
    timeline->track = FIRST_OWN_TRACK + timeline->own_tracks++;
    write_name(timeline, "thread_name");
}

static void write_collection(struct timeline *timeline, const struct collection *collection,
                             int64_t start_ns, uint64_t duration_ns)
{
    struct json_file *out = &timeline->out;
    char name[24];
    snprintf(name, sizeof name, "GC gen %u", collection->generation);
    begin_span(timeline, "gc", collection->reason == GC_FOR_HEAP_WALK ? "Heap walk" : name,
               start_ns, duration_ns);
    json_file_number(out, "number", collection->number);
    json_file_text(out, "reason", gc_reason_name(collection->reason));
    json_file_text(out, "type", gc_type_name(collection->type));
    if (collection->has_sizes)
        json_file_number(out, "heap_after_bytes", collection->heap_after);
    end_with_arguments(timeline);
}

static void write_gc(struct timeline *timeline, const struct gc_log *log)
{
    if (log->pauses.count + log->heap_walks.count > 0) {
        buf_put_text(&timeline->text, "GC pauses");
        start_own_track(timeline);
    }
    VEC_FOREACH (pause, &log->pauses)
        write_collection(timeline, &log->collections.items[pause->collection], pause->start_ns,
                         pause->duration_ns);
    VEC_FOREACH (walk, &log->heap_walks)
        write_collection(timeline, walk, walk->start_ns, walk->pause_ns);
    bool has_track = false;
    VEC_FOREACH (collection, &log->collections) {
        if (collection->type != GC_BACKGROUND || collection->duration_ns == 0)
            continue;
        if (!has_track) {
            buf_put_text(&timeline->text, "Background GC");
            start_own_track(timeline);
            has_track = true;
        }
        write_collection(timeline, collection, collection->start_ns, collection->duration_ns);
    }
}

static void write_jit(struct timeline *timeline, const struct process *process,
                      const struct jit_log *log)
{
    struct json_file *out = &timeline->out;
    SCOPED(map) tracks = {0};
    VEC_FOREACH (span, &log->spans) {
        bool added;
        struct map_entry *track = map_add_u64(&tracks, span->thread_id, &added);
        if (added) {
            buf_put_text(&timeline->text, "JIT on ");
            recording_put_thread(&timeline->text, process, span->thread_id);
            start_own_track(timeline);
            track->value = timeline->track;
        }
        timeline->track = track->value;
        begin_span(timeline, "jit", jit_log_name(log, span), span->start_ns, span->duration_ns);
        json_file_text(out, "tier", jit_tier_name(span->tier));
        json_file_number(out, "il_bytes", span->il_bytes);
        json_file_number(out, "native_bytes", span->native_bytes);
        end_with_arguments(timeline);
    }
}

static void start_process(struct timeline *timeline, const struct process *process, size_t index)
{
    bool added;
    map_add_u64(&timeline->pids, process->info.process_id, &added);
    timeline->pid = added ? process->info.process_id : FIRST_OWN_TRACK + index;
    timeline->track = 0;
    buf_printf(&timeline->text, "%s (%u)", process_name(process), process->info.process_id);
    write_name(timeline, "process_name");
}

static void write_events(struct timeline *timeline, const struct recording *recording)
{
    const struct timed_sample *samples = recording->samples.items;
    size_t first = 0;
    for (size_t i = 0; i < recording->model.processes.count; i++) {
        const struct process *process = &recording->model.processes.items[i];
        start_process(timeline, process, i);
        while (first < recording->samples.count && samples[first].process == i) {
            size_t count = recording_thread_end(recording, first) - first;
            timeline->track = MIN(samples[first].thread_id, INT32_MAX);
            recording_put_thread(&timeline->text, process, samples[first].thread_id);
            write_name(timeline, "thread_name");
            if (view_infos[timeline->view].unit == UNIT_NANOSECONDS)
                write_spans(timeline, samples + first, count);
            else
                write_instants(timeline, samples + first, count);
            first += count;
        }
        if (i < recording->analyses.processes.count) {
            write_gc(timeline, &recording->analyses.processes.items[i].gc);
            write_jit(timeline, process, &recording->analyses.processes.items[i].jit);
        }
    }
}

static bool write_file(struct recording *recording, enum view view, const char *path,
                       struct error *error)
{
    struct timeline timeline = {.model = &recording->model, .view = view};
    struct json_file *out = &timeline.out;
    if (!json_file_open(out, path, error))
        return false;
    recording_sort_by_thread(recording, view);
    json_file_begin(out, NULL, '{');
    json_file_begin(out, "traceEvents", '[');
    write_events(&timeline, recording);
    json_file_end(out, ']');
    json_file_text(out, "displayTimeUnit", "ms");
    json_file_begin(out, "otherData", '{');
    json_file_text(out, "exporter", "selftrace " SELFTRACE_VERSION);
    json_file_text(out, "view", view_names[view]);
    json_file_end(out, '}');
    json_file_end(out, '}');
    json_file_raw(out, "\n");
    map_release(&timeline.pids);
    buf_release(&timeline.text);
    return json_file_close(out, error);
}

const struct exporter chromium_exporter = {
    "chromium", "chromium.json", "A timeline with GC and JIT spans, for Chrome DevTools.",
    write_file, EXPORT_TIMELINE, .analyses = ANALYSIS_GC | ANALYSIS_JIT};
