/*
 * speedscope's own file format, with profiles of the type `sampled`: one of the model's stacks; or,
 * where the recording has samples, one for each thread in the order of time.
 */
#include "cli/base/json_file.h"
#include "cli/export/export.h"
#include "cli/model/lines.h"

static const char *const units[] = {
    [UNIT_NANOSECONDS] = "nanoseconds",
    [UNIT_BYTES] = "bytes",
    [UNIT_COUNT] = "none",
};

/* The file has a frame for each function, and after those another for each that was inlined. */
struct frames {
    const struct model *model;
    struct map inlined; /* by function */
    struct map stacks;  /* of the file's frames, so those that differ only in lines are one */
    struct buf indexes; /* in `stacks`, as a u32 for each of the model's stacks */
};

static void frames_init(struct frames *frames, const struct model *model)
{
    *frames = (struct frames){.model = model};
    SCOPED(buf) key = {0};
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        size_t depth;
        model_stack(model, stack, &depth);
        buf_clear(&key);
        for (size_t i = 0; i < depth; i++) {
            struct location at = stack_table_location(&model->stacks, stack, i);
            size_t frame = at.function;
            if (at.kind == FRAME_INLINED)
                frame = model->functions.count +
                        map_index(&frames->inlined, map_add_u64(&frames->inlined, frame, NULL));
            buf_put_u32(&key, (uint32_t)frame);
        }
        const struct map_entry *entry = map_add(&frames->stacks, key.data, key.size, NULL);
        buf_put_u32(&frames->indexes, (uint32_t)map_index(&frames->stacks, entry));
    }
}

static uint32_t index_of(const struct frames *frames, size_t stack)
{
    return ((const uint32_t *)frames->indexes.data)[stack];
}

static void frames_release(struct frames *frames)
{
    map_release(&frames->inlined);
    map_release(&frames->stacks);
    buf_release(&frames->indexes);
}

/* A frame has one line, which is its function's heaviest. */
static void write_frames(struct json_file *out, const struct frames *frames, enum view view)
{
    const struct model *model = frames->model;
    SCOPED(heaviest_lines) lines = {0};
    SCOPED(buf) name = {0};
    for (size_t i = 0; i < model->stacks.weights.count; i++)
        heaviest_lines_add(&lines, model, i, model->stacks.weights.items[i].of[view]);
    json_file_begin(out, "frames", '[');
    for (size_t i = 0; i < model->functions.count + frames->inlined.count; i++) {
        size_t function = i;
        if (i >= model->functions.count)
            function = *(const uint64_t *)map_key(
                &frames->inlined, &frames->inlined.entries.items[i - model->functions.count]);
        buf_clear(&name);
        buf_printf(&name, "%s%s", model_function_name(model, function),
                   function == i ? "" : " (inline)");
        json_file_begin(out, NULL, '{');
        json_file_text(out, "name", buf_text(&name));
        struct heaviest_line line = heaviest_lines_of(&lines, function);
        if (line.file) {
            json_file_text(out, "file", model_file_name(model, line.file));
            json_file_number(out, "line", line.line);
        }
        json_file_end(out, '}');
    }
    json_file_end(out, ']');
}

/* The samples' stacks are the file's. */
static void write_profile(struct json_file *out, const struct frames *frames, enum view view,
                          const char *name, const struct timed_sample *samples, size_t count)
{
    json_file_begin(out, NULL, '{');
    json_file_text(out, "type", "sampled");
    json_file_text(out, "name", name);
    json_file_text(out, "unit", units[view_infos[view].unit]);
    json_file_begin(out, "samples", '[');
    for (size_t i = 0; i < count; i++) {
        const struct map_entry *stack = &frames->stacks.entries.items[samples[i].stack];
        const uint32_t *ids = map_key(&frames->stacks, stack);
        json_file_begin(out, NULL, '[');
        for (size_t j = 0; j < stack->key_size / sizeof *ids; j++)
            json_file_number(out, NULL, ids[j]);
        json_file_end(out, ']');
    }
    json_file_end(out, ']');
    uint64_t total = 0;
    json_file_begin(out, "weights", '[');
    for (size_t i = 0; i < count; i++) {
        json_file_number(out, NULL, samples[i].weight);
        add_saturating(&total, samples[i].weight);
    }
    json_file_end(out, ']');
    json_file_number(out, "startValue", 0);
    json_file_number(out, "endValue", total);
    json_file_end(out, '}');
}

static void write_sum(struct json_file *out, const struct frames *frames, enum view view)
{
    SCOPED(map) weights = {0};
    SCOPED_VEC(struct timed_sample) sums = {0};
    for (size_t i = 0; i < frames->model->stacks.weights.count; i++) {
        uint64_t weight = frames->model->stacks.weights.items[i].of[view];
        if (weight > 0)
            add_saturating(&map_add_u64(&weights, index_of(frames, i), NULL)->value, weight);
    }
    MAP_FOREACH (entry, &weights) {
        const uint64_t *stack = map_key(&weights, entry);
        VEC_PUSH(&sums, (struct timed_sample){.stack = (uint32_t)*stack, .weight = entry->value});
    }
    write_profile(out, frames, view, view_names[view], sums.items, sums.count);
}

static void write_threads(struct json_file *out, const struct frames *frames,
                          const struct recording *recording, enum view view)
{
    SCOPED(buf) name = {0};
    for (size_t first = 0, end; first < recording->samples.count; first = end) {
        const struct timed_sample *sample = &recording->samples.items[first];
        const struct process *process = &recording->model.processes.items[sample->process];
        end = recording_thread_end(recording, first);
        buf_clear(&name);
        buf_printf(&name, "%s of %s, ", view_names[view], process_name(process));
        recording_put_thread(&name, process, sample->thread_id);
        write_profile(out, frames, view, buf_text(&name), sample, end - first);
    }
}

static bool write_file(struct recording *recording, enum view view, const char *path,
                       struct error *error)
{
    const struct model *model = &recording->model;
    struct json_file out;
    if (!json_file_open(&out, path, error))
        return false;
    json_file_begin(&out, NULL, '{');
    json_file_text(&out, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_file_text(&out, "exporter", "selftrace@" SELFTRACE_VERSION);
    json_file_text(&out, "name", process_name(&model->processes.items[0]));
    json_file_begin(&out, "shared", '{');
    SCOPED(frames) frames = {0};
    frames_init(&frames, model);
    write_frames(&out, &frames, view);
    json_file_end(&out, '}');

    json_file_begin(&out, "profiles", '[');
    recording_sort_by_thread(recording, view);
    VEC_FOREACH (sample, &recording->samples)
        sample->stack = index_of(&frames, sample->stack);
    if (recording->samples.count > 0)
        write_threads(&out, &frames, recording, view);
    else
        write_sum(&out, &frames, view);
    json_file_end(&out, ']');
    json_file_end(&out, '}');
    json_file_raw(&out, "\n");
    return json_file_close(&out, error);
}

const struct exporter speedscope_exporter = {
    "speedscope",
    "speedscope.json",
    "For speedscope; --split thread gives each thread in the order of time.",
    write_file,
    .shape = EXPORT_THREADS,
    .with_lines = true};
