#include "cli/push/chunk_samples.h"

#include "cli/push/names.h"

/*
 * Half of Pyroscope's default limits. It answers "try later" for ever to a profile of over 2 MB
 * unpacked, which would hold up all that follows.
 */
enum {
    MOST_SAMPLES = 8000,
    MOST_BYTES = 1 << 20,
};

/* About what pprof takes for each, beside its text. */
enum {
    SAMPLE_BYTES = 16,
    FRAME_BYTES = 3,
    FUNCTION_BYTES = 32,
};

static int64_t end_of(const struct placed_sample *wait)
{
    return wait->time_ns + (int64_t)MIN(wait->weight, UINT64_C(1) << 61);
}

/* The server makes a sample's labels those of its series, so their names must suit it. */
static uint32_t find_labels(struct chunk_samples *chunk, const char *labels)
{
    struct buf *text = &chunk->text;
    buf_clear(text);
    for (struct span rest = span_of(labels); rest.size > 0;) {
        struct span line = {rest.at, strcspn(rest.at, "\n")};
        size_t key_size = MIN(strcspn(line.at, "="), line.size);
        names_put_label(text, (struct span){line.at, key_size});
        buf_printf(text, "%.*s\n", (int)(line.size - key_size), line.at + key_size);
        rest = span_after(rest, MIN(line.size + 1, rest.size));
    }
    const char *key = buf_text(text);
    const struct map_entry *entry = map_add(&chunk->label_sets, key, text->size, NULL);
    return (uint32_t)map_index(&chunk->label_sets, entry);
}

static void on_sample(void *context, const struct model_sample *sample)
{
    struct chunk_samples *chunk = context;
    struct placed_sample placed = {chunk->events,     sample->time_ns, sample->weight,
                                   sample->thread_id, sample->stack,   .view = sample->view};
    if (view_infos[sample->view].is_level)
        return;
    bool is_wait = sample->view == VIEW_WALL && sample->state != THREAD_RUNNING;
    if (is_wait ? end_of(&placed) <= (int64_t)chunk->wanted_from.from_ns
                : placed.event < chunk->wanted_from.first_event)
        return;
    placed_samples *list = is_wait ? &chunk->waits : &chunk->points;
    placed.labels = find_labels(chunk, sample_labels(chunk->labeller, sample, &chunk->told));
    VEC_PUSH(list, placed);
}

static void on_history(void *context, const struct model_sample *sample)
{
    struct chunk_samples *chunk = context;
    if (sample->life.until_ns <= (int64_t)chunk->wanted_from.from_ns)
        return;
    uint32_t labels = find_labels(chunk, sample_labels(chunk->labeller, sample, &chunk->told));
    VEC_PUSH(&chunk->live,
             (struct placed_sample){0, sample->time_ns, sample->weight, sample->thread_id,
                                    sample->stack, labels, sample->view, sample->life.until_ns});
}

static void on_event(void *context, const struct model_event *event)
{
    (void)event;
    ((struct chunk_samples *)context)->events++;
}

static int by_time(const void *left, const void *right)
{
    const struct placed_sample *a = left;
    const struct placed_sample *b = right;
    int order = ORDER_OF(a->time_ns, b->time_ns);
    return order ? order : ORDER_OF(a->thread_id, b->thread_id);
}

static int by_view_and_time(const void *left, const void *right)
{
    int order = ORDER_OF(((const struct placed_sample *)left)->view,
                         ((const struct placed_sample *)right)->view);
    return order ? order : by_time(left, right);
}

bool chunk_samples_load(struct chunk_samples *chunk, const struct trace_file *file,
                        struct model_options loading, struct sample_labeller *labeller,
                        struct period from, struct error *error)
{
    *chunk = (struct chunk_samples){.wanted_from = from, .labeller = labeller};
    struct trace_run run = {.files = file, .file_count = 1};
    struct trace trace = {.path = file->path, .runs = {&run, 1, 1}};
    struct model_observer observer = {.event = on_event,
                                      .sample = on_sample,
                                      .history = on_history,
                                      .context = chunk,
                                      .all_events = true};
    loading.observer = &observer;
    loading.with_lines = true;
    if (!model_load(&chunk->model, &trace, &loading, error))
        return false;
    VEC_SORT(&chunk->waits, by_time);
    return true;
}

bool chunk_samples_next_period(struct chunk_samples *chunk, struct period *period,
                               uint64_t length_ns, bool to_the_end)
{
    const struct placed_sample *points = chunk->points.items;
    size_t next = chunk->next_point;
    uint64_t from_ns = period->to_ns;
    uint64_t end_ns = MAX(chunk->model.to_ns, from_ns);
    bool is_last = end_ns - from_ns < length_ns + SHORTEST_PERIOD;
    if (is_last && !(to_the_end && (end_ns > from_ns || next < chunk->points.count)))
        return false;
    *period = (struct period){period->end_event, period->end_event, from_ns,
                              is_last ? end_ns : from_ns + length_ns};
    for (; next < chunk->points.count; next++) {
        if (!is_last && points[next].time_ns >= (int64_t)period->to_ns)
            break;
        period->end_event = points[next].event + 1;
    }
    return true;
}

static void add_to_sum(struct chunk_samples *chunk, const struct placed_sample *sample,
                       uint64_t weight)
{
    const uint32_t key[] = {sample->view, sample->stack, sample->labels};
    bool added;
    const struct map_entry *entry = map_add(&chunk->sum_indexes, key, sizeof key, &added);
    (void)VEC_RESERVE(&chunk->sums, 1);
    struct placed_sample *sum = &chunk->sums.items[map_index(&chunk->sum_indexes, entry)];
    uint64_t before = added ? 0 : sum->weight;
    chunk->sums.count += added;
    if (added || by_time(sample, sum) < 0)
        *sum = *sample;
    sum->weight = before;
    add_saturating(&sum->weight, weight);
}

static void sum_waits(struct chunk_samples *chunk, struct period period)
{
    struct placed_sample *waits = chunk->waits.items;
    int64_t to_ns = (int64_t)period.to_ns;
    for (size_t i = chunk->next_wait; i < chunk->waits.count && waits[i].time_ns < to_ns; i++) {
        struct placed_sample wait = waits[i];
        int64_t start = period.from_ns ? MAX(wait.time_ns, (int64_t)period.from_ns) : wait.time_ns;
        int64_t end = MIN(end_of(&wait), to_ns);
        if (end > start)
            add_to_sum(chunk, &wait, (uint64_t)(end - start));
        if (end_of(&wait) <= to_ns) {
            waits[i] = waits[chunk->next_wait];
            waits[chunk->next_wait++] = wait;
        }
    }
}

void chunk_samples_sum(struct chunk_samples *chunk, struct period period)
{
    map_clear(&chunk->sum_indexes);
    chunk->sums.count = chunk->summed.count = 0;
    for (; chunk->next_point < chunk->points.count; chunk->next_point++) {
        const struct placed_sample *point = &chunk->points.items[chunk->next_point];
        if (point->event >= period.end_event)
            break;
        add_to_sum(chunk, point, point->weight);
    }
    sum_waits(chunk, period);
    VEC_FOREACH (block, &chunk->live)
        if (block->time_ns <= (int64_t)period.to_ns && (int64_t)period.to_ns < block->until_ns)
            add_to_sum(chunk, block, block->weight);
    VEC_SORT(&chunk->sums, by_view_and_time);
    VEC_FOREACH (sum, &chunk->sums) {
        const char *labels =
            map_key(&chunk->label_sets, &chunk->label_sets.entries.items[sum->labels]);
        VEC_PUSH(&chunk->summed, (struct pprof_sample){sum->stack, sum->weight, labels});
    }
}

static bool is_new_in_profile(struct chunk_samples *chunk, uint32_t function, uint32_t file,
                              uint32_t line)
{
    bool added;
    const uint32_t key[] = {function, file, line};
    map_add(&chunk->in_profile, key, sizeof key, &added);
    return added;
}

static size_t add_to_profile(struct chunk_samples *chunk, const struct pprof_sample *sample)
{
    const struct model *model = &chunk->model;
    size_t depth;
    model_stack(model, sample->stack, &depth);
    size_t bytes = SAMPLE_BYTES + FRAME_BYTES * depth + strlen(sample->labels);
    for (size_t i = 0; i < depth; i++) {
        struct location at = stack_table_location(&model->stacks, sample->stack, i);
        if (!is_new_in_profile(chunk, at.function, at.file, at.line))
            continue;
        bytes += FUNCTION_BYTES;
        if (at.line == 0 || is_new_in_profile(chunk, at.function, at.file, 0))
            bytes += strlen(model_function_name(model, at.function));
        if (at.file && is_new_in_profile(chunk, FUNCTION_NONE, at.file, 0))
            bytes += strlen(model_file_name(model, at.file));
    }
    return bytes;
}

bool chunk_samples_next_profile(struct chunk_samples *chunk, struct pprof_profile *profile)
{
    size_t first = profile->samples
                       ? (size_t)(profile->samples - chunk->summed.items) + profile->sample_count
                       : 0;
    if (first == chunk->summed.count)
        return false;
    const struct placed_sample *sums = chunk->sums.items;
    size_t end = first;
    map_clear(&chunk->in_profile);
    for (size_t bytes = 0; end < chunk->summed.count && sums[end].view == sums[first].view &&
                           end - first < MOST_SAMPLES && bytes < MOST_BYTES;
         end++)
        bytes += add_to_profile(chunk, &chunk->summed.items[end]);
    profile->model = &chunk->model;
    profile->view = sums[first].view;
    profile->samples = &chunk->summed.items[first];
    profile->sample_count = end - first;
    return true;
}

void chunk_samples_release(struct chunk_samples *chunk)
{
    model_release(&chunk->model);
    map_release(&chunk->label_sets);
    map_release(&chunk->sum_indexes);
    VEC_RELEASE(&chunk->points);
    VEC_RELEASE(&chunk->waits);
    VEC_RELEASE(&chunk->live);
    VEC_RELEASE(&chunk->sums);
    VEC_RELEASE(&chunk->summed);
    buf_release(&chunk->told);
    buf_release(&chunk->text);
    map_release(&chunk->in_profile);
}
