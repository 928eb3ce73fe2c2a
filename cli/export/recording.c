#include "cli/export/recording.h"

#include <inttypes.h>

#include "cli/export/sample_labels.h"
#include "lib/events/selftrace_events.h"

/* Each span makes one, and memory must not grow with a long trace's requests. */
#define MOST_LABEL_SETS 100000

static void on_sample(void *context, const struct model_sample *sample)
{
    struct recording *recording = context;
    struct timed_sample kept = {
        .time_ns = time_since_start(sample->time_ns),
        .weight = MIN(sample->weight, INT64_MAX), /* so that a span's end cannot wrap */
        .thread_id = sample->thread_id,
        .process = sample->process_index,
        .stack = sample->stack,
        .view = sample->view,
        .state = sample->state,
    };
    if (kept.weight > 0)
        VEC_PUSH(&recording->samples, kept);
}

bool recording_load(struct recording *recording, const struct trace *trace,
                    struct model_options options, unsigned wanted, struct error *error)
{
    analyses_init(&recording->analyses, &recording->model, wanted);
    options.observer = &(struct model_observer){
        .sample = on_sample, .context = recording, .next = &recording->analyses.observer};
    return model_load(&recording->model, trace, &options, error);
}

struct labelling {
    struct recording *recording;
    struct sample_labeller labeller;
    struct buf text;
};

static void on_labelled_sample(void *context, const struct model_sample *sample)
{
    struct labelling *self = context;
    struct recording *recording = self->recording;
    struct map *sets = &recording->label_sets;
    if (sets->count >= MOST_LABEL_SETS && sample->context.span_id && !self->labeller.without_span) {
        self->labeller.without_span = true;
        warnings_add(&recording->model.warnings,
                     "only the first %d spans are labelled; --from and --to choose others",
                     MOST_LABEL_SETS);
    }
    const char *labels = sample_labels(&self->labeller, sample, &self->text);
    if (!labels[0])
        return;
    struct labelled_stack key = {
        sample->view, sample->stack,
        (uint32_t)map_index(sets, map_add(sets, labels, strlen(labels), NULL))};
    add_saturating(&map_add(&recording->labelled, &key, sizeof key, NULL)->value, sample->weight);
}

/* Labels take a second reading, which another tool's trace is spared. */
static bool may_have_labels(const struct trace *trace)
{
    struct run_info info;
    struct error ignored;
    const struct trace_run *run = trace->runs.items;
    return run->files[0].is_regular && run_info_read(&info, run, &ignored) && info.agent_format > 0;
}

bool recording_load_labelled(struct recording *recording, const struct trace *trace,
                             struct model_options options, struct error *error)
{
    struct labelling labelling = {.recording = recording};
    struct model_observer observer = {.sample = on_labelled_sample, .context = &labelling};
    options.observer = may_have_labels(trace) ? &observer : NULL;
    bool ok = model_load(&recording->model, trace, &options, error);
    sample_labeller_release(&labelling.labeller);
    buf_release(&labelling.text);
    return ok;
}

void recording_release(struct recording *recording)
{
    analyses_release(&recording->analyses);
    model_release(&recording->model);
    VEC_RELEASE(&recording->samples);
    map_release(&recording->label_sets);
    map_release(&recording->labelled);
}

static int by_thread(const void *first, const void *second)
{
    const struct timed_sample *a = first, *b = second;
    if (a->process != b->process)
        return ORDER_OF(a->process, b->process);
    if (a->thread_id != b->thread_id)
        return ORDER_OF(a->thread_id, b->thread_id);
    return ORDER_OF(a->time_ns, b->time_ns);
}

void recording_sort_by_thread(struct recording *recording, enum view view)
{
    size_t kept = 0;
    VEC_FOREACH (sample, &recording->samples) {
        if (sample->view == view)
            recording->samples.items[kept++] = *sample;
    }
    recording->samples.count = kept;
    VEC_SORT(&recording->samples, by_thread);
}

size_t recording_thread_end(const struct recording *recording, size_t first)
{
    const struct timed_sample *samples = recording->samples.items;
    size_t end = first;
    while (end < recording->samples.count && samples[end].process == samples[first].process &&
           samples[end].thread_id == samples[first].thread_id)
        end++;
    return end;
}

void recording_put_thread(struct buf *out, const struct process *process, uint64_t thread_id)
{
    const char *name = process_thread_name(process, thread_id);
    if (thread_id == SELFTRACE_NO_THREAD)
        buf_put_text(out, "No thread");
    else if (name && name[0])
        buf_printf(out, "%s (%" PRIu64 ")", name, thread_id);
    else
        buf_printf(out, "Thread %" PRIu64, thread_id);
}
