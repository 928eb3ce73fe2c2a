/*
 * speedscope's own file format, with profiles of the type `sampled`: one of the model's stacks; or,
 * where the recording has samples, one for each thread in the order of time.
 */
#include "cli/base/json_file.h"
#include "cli/export/export.h"

static const char *const units[] = {
    [UNIT_NANOSECONDS] = "nanoseconds",
    [UNIT_BYTES] = "bytes",
    [UNIT_COUNT] = "none",
};

static void write_profile(struct json_file *out, const struct model *model, enum view view,
                          const char *name, const struct timed_sample *samples, size_t count)
{
    json_file_begin(out, NULL, '{');
    json_file_text(out, "type", "sampled");
    json_file_text(out, "name", name);
    json_file_text(out, "unit", units[view_infos[view].unit]);
    json_file_begin(out, "samples", '[');
    for (size_t i = 0; i < count; i++) {
        size_t depth;
        const uint32_t *functions = model_stack(model, samples[i].stack, &depth);
        json_file_begin(out, NULL, '[');
        for (size_t j = 0; j < depth; j++)
            json_file_number(out, NULL, functions[j]);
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

static void write_sum(struct json_file *out, const struct model *model, enum view view)
{
    SCOPED_VEC(struct timed_sample) stacks = {0};
    for (uint32_t i = 0; i < model->stacks.weights.count; i++) {
        struct timed_sample stack = {.stack = i, .weight = model->stacks.weights.items[i].of[view]};
        if (stack.weight > 0)
            VEC_PUSH(&stacks, stack);
    }
    write_profile(out, model, view, view_names[view], stacks.items, stacks.count);
}

static void write_threads(struct json_file *out, const struct recording *recording, enum view view)
{
    SCOPED(buf) name = {0};
    for (size_t first = 0, end; first < recording->samples.count; first = end) {
        const struct timed_sample *sample = &recording->samples.items[first];
        const struct process *process = &recording->model.processes.items[sample->process];
        end = recording_thread_end(recording, first);
        buf_clear(&name);
        buf_printf(&name, "%s of %s, ", view_names[view], process_name(process));
        recording_put_thread(&name, process, sample->thread_id);
        write_profile(out, &recording->model, view, buf_text(&name), sample, end - first);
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
    json_file_begin(&out, "frames", '[');
    for (size_t i = 0; i < model->functions.count; i++) {
        json_file_begin(&out, NULL, '{');
        json_file_text(&out, "name", model_function_name(model, i));
        json_file_end(&out, '}');
    }
    json_file_end(&out, ']');
    json_file_end(&out, '}');

    json_file_begin(&out, "profiles", '[');
    recording_sort_by_thread(recording, view);
    if (recording->samples.count > 0)
        write_threads(&out, recording, view);
    else
        write_sum(&out, model, view);
    json_file_end(&out, ']');
    json_file_end(&out, '}');
    json_file_raw(&out, "\n");
    return json_file_close(&out, error);
}

const struct exporter speedscope_exporter = {
    "speedscope", "speedscope.json",
    "For speedscope; --split thread gives each thread in the order of time.", write_file,
    .shape = EXPORT_THREADS};
