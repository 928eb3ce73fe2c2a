#include "cli/model/lines.h"

#include "cli/base/command.h"
#include "cli/symbols/line_events.h"
#include "cli/trace/run_info.h"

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

/* In one allocation with its texts. */
static struct managed_place *copy_place(const struct managed_place *place)
{
    struct managed_place *copy = malloc(sizeof *copy + strlen(place->module_path) +
                                        strlen(place->pdb_path) + strlen(place->pdb_id) + 3);
    *copy = *place;
    const char **texts[] = {&copy->module_path, &copy->pdb_path, &copy->pdb_id};
    char *at = (char *)(copy + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *start = at;
        at = stpcpy(at, *texts[i]) + 1;
        *texts[i] = start;
    }
    return copy;
}

void model_set_managed_line(struct model *model, struct location *location,
                            struct debug_files *files, const struct managed_place *place)
{
    model_set_line(model, location, source_lines_managed(files, place));
    if (location->file != 0 && !model_file_place(model, location->file))
        model->files.entries.items[location->file - 1].pointer = copy_place(place);
}

const struct managed_place *model_file_place(const struct model *model, uint32_t file)
{
    return model->files.entries.items[file - 1].pointer;
}

struct debug_files model_debug_files(struct model *model, const struct selection *selection)
{
    return (struct debug_files){.folders = selection->symbols,
                                .server = selection->debuginfod,
                                .symbol_server = selection->symbol_server,
                                .warnings = &model->warnings,
                                .root = selection->root};
}

const char *model_file_checksum(const struct model *model, uint32_t file)
{
    const char *path = model_file_name(model, file);
    return path + MIN(strlen(path) + 1, model->files.entries.items[file - 1].key_size);
}

void model_put_line(const struct model *model, uint32_t file, uint32_t line, struct buf *out)
{
    buf_printf(out, "%s:%u", source_file_name(model_file_name(model, file)), line);
}

void model_prepare_lines(struct model *model, const struct model_options *options)
{
    model->stacks.detail.with_lines |= options->with_lines || options->selection.lines;
    model->has_lines_in_names = options->selection.lines;
    model->unlined = options->unlined;
}

static bool is_unlined(struct unlined unlined, const char *name)
{
    return (unlined.text && strcasestr(name, unlined.text)) ||
           (unlined.modules && map_find(unlined.modules, name, strcspn(name, "!")));
}

void model_mark_modules_with_lines(const struct model *model, struct map *modules, unsigned bit)
{
    MAP_FOREACH (entry, &model->stacks.locations) {
        const struct location *locations = map_key(&model->stacks.locations, entry);
        for (size_t i = 0; i < entry->key_size / sizeof *locations; i++) {
            const char *module = model_function_module(model, locations[i].function);
            if (locations[i].line != 0)
                map_add(modules, module, strlen(module), NULL)->value |= bit;
        }
    }
}

/* Each line becomes a function of its own, so that all which is made from the model has them. */
void model_name_lines(struct model *model, struct location *locations, size_t count)
{
    SCOPED(buf) name = {0};
    for (struct location *at = locations; model->has_lines_in_names && at < locations + count;
         at++) {
        const char *plain = model_function_name(model, at->function);
        if (at->line == 0 || is_unlined(model->unlined, plain))
            continue;
        buf_clear(&name);
        buf_printf(&name, "%s ", plain);
        model_put_line(model, at->file, at->line, &name);
        at->function = model_add_function(model, buf_text(&name),
                                          model->function_facts.items[at->function].origin);
    }
}

/* The agent's ticks are nanoseconds. */
void model_write_lines(const struct model *model, const struct source_lines *lines, struct buf *out)
{
    uint64_t end = 0;
    VEC_FOREACH (process, &model->processes)
        end = MAX(end, process->info.start_ticks + process->duration_ns);
    line_events_write(lines, model->processes.items[0].id_in_file, end, out);
}

bool run_may_have_places(const struct trace_run *run)
{
    struct run_info info;
    return run->files[0].is_regular && run_info_read(&info, run, &(struct error){0}) &&
           info.agent_format >= 2;
}

void trace_add_lines(struct trace *trace, const struct selection *selection)
{
    VEC_FOREACH (run, &trace->runs) {
        struct trace_run plain = *run;
        plain.redacted = false;
        const struct trace alone = {.path = trace->path, .runs = {&plain, 1, 1}};
        struct model_options options = {.with_lines = true,
                                        .line_events = &run->appendix,
                                        .selection = {.symbols = selection->symbols,
                                                      .debuginfod = selection->debuginfod,
                                                      .symbol_server = selection->symbol_server,
                                                      .root = selection->root}};
        SCOPED(model) model = {0};
        if (run_may_have_places(run))
            model_load(&model, &alone, &options, &(struct error){0});
        /* The reading that follows gives the other warnings again. */
        VEC_FOREACH (line, &model.warnings.lines) {
            if (strstr(*line, " is of another build "))
                command_say("warning: %s", *line);
        }
    }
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
