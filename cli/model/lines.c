#include "cli/model/lines.h"

/* Two versions of a file are two files: the checksum follows the path in the key. */
void model_set_line(struct model *model, struct location *location, struct source_line line)
{
    if (!line.file || line.line == 0)
        return;
    SCOPED(buf) key = {0};
    buf_printf(&key, "%s%c%s", line.file, '\0', line.checksum);
    location->file =
        (uint32_t)map_index(&model->files, map_add(&model->files, key.data, key.size, NULL)) + 1;
    location->line = line.line;
}

const char *model_file_checksum(const struct model *model, uint32_t file)
{
    const char *path = model_file_name(model, file);
    return path + MIN(strlen(path) + 1, model->files.entries.items[file - 1].key_size);
}

void heaviest_lines_add(struct heaviest_lines *lines, const struct model *model, size_t stack,
                        uint64_t weight)
{
    while (lines->by_function.count < model->functions.count)
        VEC_PUSH(&lines->by_function, (struct heaviest_line){0});
    lines->stack_count++;
    size_t depth;
    model_stack(model, stack, &depth);
    while (weight > 0 && depth-- > 0) {
        struct location at = stack_table_location(&model->stacks, stack, depth);
        struct heaviest_line *best = &lines->by_function.items[at.function];
        if (at.line == 0 || best->last_stack == lines->stack_count)
            continue;
        best->last_stack = lines->stack_count;
        const uint32_t key[] = {at.function, at.file, at.line};
        uint64_t *sum = &map_add(&lines->weights, key, sizeof key, NULL)->value;
        add_saturating(sum, weight);
        if (*sum > best->weight)
            *best = (struct heaviest_line){at.file, at.line, *sum, lines->stack_count};
    }
}

struct heaviest_line heaviest_lines_of(const struct heaviest_lines *lines, size_t function)
{
    return function < lines->by_function.count ? lines->by_function.items[function]
                                               : (struct heaviest_line){0};
}

void heaviest_lines_release(struct heaviest_lines *lines)
{
    VEC_RELEASE(&lines->by_function);
    map_release(&lines->weights);
}
