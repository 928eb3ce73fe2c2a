/* Folded stacks, as flame graph tools read them: `root;...;leaf WEIGHT`, in microseconds. */
#include <inttypes.h>

#include "cli/base/output_file.h"
#include "cli/base/text.h"
#include "cli/export/export.h"

/* Every function's name in its folded form, one after another. */
struct frames {
    struct buf text;
    VEC(size_t) starts; /* by function, and one more for the end */
};

/* The format has no escape for its separator, which Rust's array types hold. */
static void frames_init(struct frames *frames, const struct model *model)
{
    *frames = (struct frames){0};
    for (size_t i = 0; i < model->functions.count; i++) {
        VEC_PUSH(&frames->starts, frames->text.size);
        text_put_visible(&frames->text, model_function_name(model, i));
    }
    for (size_t i = 0; i < frames->text.size; i++) {
        if (frames->text.data[i] == ';')
            frames->text.data[i] = ':';
    }
    VEC_PUSH(&frames->starts, frames->text.size);
}

static bool write_stack(struct output_file *file, const struct frames *frames,
                        const uint32_t *functions, size_t depth, uint64_t weight,
                        struct error *error)
{
    for (size_t i = 0; i < depth; i++) {
        const size_t *start = &frames->starts.items[functions[i]];
        if (!output_file_write(file, frames->text.data + start[0], start[1] - start[0], error) ||
            !output_file_write(file, i + 1 < depth ? ";" : " ", 1, error))
            return false;
    }
    char number[24];
    int size = snprintf(number, sizeof number, "%" PRIu64 "\n", weight);
    return output_file_write(file, number, (size_t)size, error);
}

static bool write_file(struct recording *recording, enum view view, const char *path,
                       struct error *error)
{
    const struct model *model = &recording->model;
    struct output_file file;
    if (!output_file_open(&file, path, error))
        return false;
    struct frames frames;
    frames_init(&frames, model);
    bool ok = true;
    for (size_t i = 0; ok && i < model->stacks.weights.count; i++) {
        uint64_t weight = view_output_weight(view, model->stacks.weights.items[i].of[view]);
        size_t depth;
        const uint32_t *functions = model_stack(model, i, &depth);
        ok = weight == 0 || write_stack(&file, &frames, functions, depth, weight, error);
    }
    buf_release(&frames.text);
    VEC_RELEASE(&frames.starts);
    return output_file_close(&file, ok, error);
}

const struct exporter folded_exporter = {
    "folded",   "folded",    "A line for each stack, for flame graph tools.",
    write_file, EXPORT_SUMS, .lacks_unit = true};
