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
};

static uint32_t frame_of(struct frames *frames, size_t stack, size_t index)
{
    struct location at = stack_table_location(&frames->model->stacks, stack, index);
    if (at.kind != FRAME_INLINED)
        return at.function;
    const struct map_entry *entry = map_add_u64(&frames->inlined, at.function, NULL);
    return (uint32_t)(frames->model->functions.count + map_index(&frames->inlined, entry));
}

static void frames_release(struct frames *frames)
{
    map_release(&frames->inlined);
}

static void write_frame(struct json_file *out, const struct model *model, size_t function,
                        const char *mark, const struct heaviest_lines *lines)
{
    SCOPED(buf) name = {0};
    buf_printf(&name, "%s%s", model_function_name(model, function), mark);
    json_file_begin(out, NULL, '{');
    json_file_text(out, "name", buf_text(&name));
    struct heaviest_line line = heaviest_lines_of(lines, function);
    if (line.file) {
        json_file_text(out, "file", model_file_name(model, line.file));
        json_file_number(out, "line", line.line);
    }
    json_file_end(out, '}');
}

/* A frame has one line, which is its function's heaviest. */
static void write_frames(struct json_file *out, const struct frames *frames, enum view view)
{
    const struct model *model = frames->model;
    SCOPED(heaviest_lines) lines = {0};
    for (size_t i = 0; i < model->stacks.weights.count; i++)
        heaviest_lines_add(&lines, model, i, model->stacks.weights.items[i].of[view]);
    json_file_begin(out, "frames", '[');
    for (size_t i = 0; i < model->functions.count; i++)
        write_frame(out, model, i, "", &lines);
    MAP_FOREACH (entry, &frames->inlined)
        write_frame(out, model, *(const uint64_t *)map_key(&frames->inlined, entry), INLINED_MARK,
                    &lines);
    json_file_end(out, ']');
}

static void write_profile(struct json_file *out, struct frames *frames, enum view view,
                          const char *name, const struct timed_sample *samples, size_t count)
{
    json_file_begin(out, NULL, '{');
    json_file_text(out, "type", "sampled");
    json_file_text(out, "name", name);
    json_file_text(out, "unit", units[view_infos[view].unit]);
    json_file_begin(out, "samples", '[');
    for (size_t i = 0; i < count; i++) {
        size_t depth;
        model_stack(frames->model, samples[i].stack, &depth);
        json_file_begin(out, NULL, '[');
        for (size_t j = 0; j < depth; j++)
            json_file_number(out, NULL, frame_of(frames, samples[i].stack, j));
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

/* Stacks that differ only in lines are one. */
static void write_sum(struct json_file *out, struct frames *frames, enum view view)
{
    SCOPED(map) indexes = {0};
    SCOPED(buf) key = {0};
    SCOPED_VEC(struct timed_sample) sums = {0};
    for (uint32_t stack = 0; stack < frames->model->stacks.weights.count; stack++) {
        uint64_t weight = frames->model->stacks.weights.items[stack].of[view];
        if (weight == 0)
            continue;
        size_t depth;
        model_stack(frames->model, stack, &depth);
        buf_clear(&key);
        for (size_t i = 0; i < depth; i++)
            buf_put_u32(&key, frame_of(frames, stack, i));
        size_t index = map_index(&indexes, map_add(&indexes, key.data, key.size, NULL));
        if (index < sums.count)
            add_saturating(&sums.items[index].weight, weight);
        else
            VEC_PUSH(&sums, (struct timed_sample){.stack = stack, .weight = weight});
    }
    write_profile(out, frames, view, view_names[view], sums.items, sums.count);
}

static void write_threads(struct json_file *out, struct frames *frames,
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
    SCOPED(frames) frames = {.model = model};
    json_file_begin(&out, "profiles", '[');
    recording_sort_by_thread(recording, view);
    if (recording->samples.count > 0)
        write_threads(&out, &frames, recording, view);
    else
        write_sum(&out, &frames, view);
    json_file_end(&out, ']');
    json_file_begin(&out, "shared", '{');
    write_frames(&out, &frames, view);
    json_file_end(&out, '}');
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
