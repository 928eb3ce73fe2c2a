#include "cli/model/model.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/base/text.h"
#include "cli/model/contexts.h"
#include "cli/model/lines.h"
#include "cli/model/owners.h"
#include "cli/model/run_loader.h"
#include "cli/symbols/symbols.h"
#include "lib/base/ascii.h"
#include "lib/events/selftrace_events.h"

#define UNNAMED_PERCENT_TO_WARN 5

static void warn_of_losses(struct model *model, const struct process *process)
{
    for (size_t i = 0; i < process->losses.count; i++) {
        const struct loss *loss = &process->losses.items[i];
        warnings_add(&model->warnings,
                     "process %u lost %s%" PRIu64 " %s (%s), so its figures are too low",
                     process->info.process_id, loss_is_exact(loss->cause) ? "" : "at least ",
                     loss->count, loss->unit, loss_cause_text(loss->cause));
    }
}

static void warn_of_estimates(struct model *model, const struct process *process)
{
    if (process->thrown.skipped > 0)
        warnings_add(&model->warnings,
                     "process %u threw more exceptions than max_overhead lets be recorded: their "
                     "total is exact, and the types, messages, threads and stacks of %" PRIu64
                     " are estimates",
                     process->info.process_id, process->thrown.skipped);
}

static bool load_runs(struct model *model, const struct trace *trace,
                      const struct model_options *options, struct debug_files *debug_files,
                      struct error *error)
{
    struct run_info origin;
    bool has_origin = run_info_origin(&origin, trace);
    /* Opening the trace has already picked among chunks, by their files' names. */
    struct model_options wanted = *options;
    if (trace->process_picked)
        wanted.selection.process = NULL;
    SCOPED(successors) successors = {0};
    if (has_origin)
        successors_find(&successors, trace, &origin, wanted.selection.to_ns);
    wanted.successors = successors;
    bool readable = false;
    for (size_t i = 0; i < trace->runs.count; i++) {
        const struct trace_run *run = &trace->runs.items[i];
        enum trace_outcome outcome =
            run_load(model, run, &wanted, has_origin ? &origin : NULL, debug_files, error);
        if (outcome == TRACE_FAILED)
            return false;
        readable |= outcome != TRACE_UNREADABLE;
        if (outcome == TRACE_UNREADABLE && run->file_count == 1)
            warnings_add(&model->warnings, "%s; it was left out", error->message);
    }
    if (!readable || model->processes.count > 0)
        return readable;
    if (!wanted.selection.process)
        return error_set(error, "%s holds no event of any process", trace->path);
    return error_set(error, "%s holds no process \"%s\"; the summary without --process lists them",
                     trace->path, wanted.selection.process);
}

static bool cover(struct model *model, const struct trace *trace, const struct selection *selection,
                  struct error *error)
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    VEC_FOREACH (process, &model->processes) {
        uint64_t start = (uint64_t)MAX(process->start_ns, 0);
        first = MIN(first, start);
        last = MAX(last, start + process->duration_ns);
    }
    model->from_ns = MAX(first, selection->from_ns);
    model->to_ns = selection->to_ns > 0 ? MIN(last, selection->to_ns) : last;
    if (model->from_ns > model->to_ns)
        return error_set(error,
                         "%s: --from and --to select nothing of what lasts from %.3f s to %.3f s",
                         trace->path, (double)first / 1e9, (double)last / 1e9);
    if (selection->thread && model->catalog.kinds.count == 0 && model_total(model, VIEW_WALL) == 0)
        return error_set(error,
                         "%s: --thread \"%s\" selects nothing; --split thread shows the threads",
                         trace->path, selection->thread);
    return true;
}

static bool check_labels(struct model *model, const struct trace *trace,
                         const struct selection *selection, struct error *error)
{
    model->label_filters = selection->label != NULL;
    model->label_splits = selection->split == SPLIT_LABEL;
    bool has_labels = false;
    VEC_FOREACH (process, &model->processes)
        has_labels |= process->has_labels;
    if ((model->label_filters || model->label_splits) && !has_labels)
        return error_set(error, "%s holds no labels; a program sets them through selftrace.h",
                         trace->path);
    bool selects = !model->label_filters;
    for (size_t view = 0; view < VIEW_COUNT && !selects; view++)
        selects = model_total(model, (enum view)view) > 0;
    return selects ||
           error_set(error, "%s: --label \"%s\" selects nothing; the labels report lists them",
                     trace->path, selection->label);
}

/* A redacted trace has lost the paths that lead to its lines, so they are found beforehand. */
static void look_ahead(const struct trace *trace, const struct model_options *options,
                       struct debug_files *debug_files)
{
    struct model_options wanted = {.physical = options->physical};
    VEC_FOREACH (each, &trace->runs) {
        struct trace_run run = *each;
        run.redacted = false;
        SCOPED(model) model = {.stacks.detail.physical_only = options->physical};
        model.stacks.detail.with_lines = options->with_lines || options->selection.lines;
        if (run_may_have_places(&run))
            run_load(&model, &run, &wanted, NULL, debug_files, &(struct error){0});
    }
}

static void find_middleware(struct model *model)
{
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        size_t depth;
        const uint32_t *frames = model_stack(model, stack, &depth);
        for (bool is_under = false; depth-- > 0;) {
            struct function *function = &model->function_facts.items[frames[depth]];
            function->is_middleware |= is_under;
            is_under |= function->dispatches;
        }
    }
}

bool model_load(struct model *model, const struct trace *trace, const struct model_options *options,
                struct error *error)
{
    struct debug_files debug_files = model_debug_files(model, &options->selection);
    model->stacks.detail.physical_only |= options->physical;
    model->stacks.detail.without_inlined = options->without_inlined;
    model->my_code = options->selection.my_code;
    model_prepare_lines(model, options);
    debug_files.lines.without_folders = trace->runs.count > 0 && trace->runs.items[0].redacted;
    if (debug_files.lines.without_folders)
        look_ahead(trace, options, &debug_files);
    bool ok = load_runs(model, trace, options, &debug_files, error);
    if (ok && options->line_events)
        model_write_lines(model, &debug_files.lines, options->line_events);
    debug_files_release(&debug_files);
    if (!ok)
        return false;
    VEC_FOREACH (process, &model->processes) {
        warn_of_losses(model, process);
        warn_of_estimates(model, process);
    }
    VEC_FOREACH (function, &model->function_facts) {
        if (function->in_runtime && function->in_gc_ns > function->outside_gc_ns)
            function->kind = CODE_GC;
    }
    find_middleware(model);
    owners_check(model);
    catalog_sort(&model->catalog);
    if (!cover(model, trace, &options->selection, error) ||
        !check_labels(model, trace, &options->selection, error) ||
        !model_check_routes(model, trace->path, &options->selection, error))
        return false;
    for (const struct model_observer *each = options->observer; each; each = each->next) {
        if (each->loaded)
            each->loaded(each->context);
    }
    return true;
}

void model_release(struct model *model)
{
    map_release(&model->functions);
    VEC_RELEASE(&model->function_facts);
    map_release(&model->modules);
    map_release(&model->owners);
    MAP_FOREACH (file, &model->files)
        free(file->pointer);
    map_release(&model->files);
    stack_table_release(&model->stacks);
    catalog_release(&model->catalog);
    VEC_FOREACH (process, &model->processes)
        process_release(process);
    VEC_RELEASE(&model->processes);
    warnings_release(&model->warnings);
}

uint32_t model_add_function(struct model *model, const char *name, enum code_origin origin)
{
    bool added;
    const struct map_entry *entry = map_add(&model->functions, name, strlen(name), &added);
    if (added) {
        size_t module_size = strcspn(name, "!");
        const struct map_entry *module = map_add(&model->modules, name, module_size, NULL);
        struct function function = {.module = (uint32_t)map_index(&model->modules, module),
                                    .origin = origin};
        VEC_PUSH(&model->function_facts, function);
        owners_classify(model, model->function_facts.count - 1);
    }
    return (uint32_t)map_index(&model->functions, entry);
}

uint32_t model_add_file(struct model *model, const char *path)
{
    return (uint32_t)map_index(&model->files, map_add(&model->files, path, strlen(path), NULL)) + 1;
}

const char *model_file_name(const struct model *model, uint32_t file)
{
    return file ? map_key(&model->files, &model->files.entries.items[file - 1]) : NULL;
}

const char *model_function_name(const struct model *model, size_t function)
{
    return map_key(&model->functions, &model->functions.entries.items[function]);
}

const char *model_function_short_name(const struct model *model, size_t function)
{
    const char *name = model_function_name(model, function);
    const char *mark = strchr(name, '!');
    return mark ? mark + 1 : name;
}

bool model_function_is_unnamed(const struct model *model, size_t function)
{
    static const char unnamed[] = UNKNOWN_MODULE "!0x";
    return strncmp(model_function_name(model, function), unnamed, strlen(unnamed)) == 0;
}

bool model_function_is_lump(const struct model *model, size_t function)
{
    const char *name = model_function_name(model, function);
    return strcmp(name, SELFTRACE_MARKER_MODULE "![unsampled]") == 0 ||
           strcmp(name, SELFTRACE_MARKER_MODULE "![agent]") == 0;
}

bool model_function_is_pipeline(const struct model *model, size_t function)
{
    return model_function_kind(model, function) == CODE_FRAMEWORK &&
           has_prefix(model_function_name(model, function), "Microsoft.AspNetCore.");
}

const char *model_module_name(const struct model *model, size_t module)
{
    return map_key(&model->modules, &model->modules.entries.items[module]);
}

const char *model_function_module(const struct model *model, size_t function)
{
    return model_module_name(model, model->function_facts.items[function].module);
}

enum code_kind model_function_kind(const struct model *model, size_t function)
{
    return model->function_facts.items[function].kind;
}

uint32_t model_stack_blame(const struct model *model, size_t stack)
{
    size_t depth;
    const uint32_t *frames = model_stack(model, stack, &depth);
    /* Of markers alone, the top one may only tell the thread's state. */
    uint32_t best = frames[depth - 1];
    if (depth > 1 && model_function_is_lump(model, frames[depth - 2]))
        best = frames[depth - 2];
    int best_rank = 0;
    bool in_pipeline = false;
    while (depth-- > 0) {
        const struct function *function = &model->function_facts.items[frames[depth]];
        if (function->kind == CODE_USER && !(function->is_middleware && in_pipeline))
            return frames[depth];
        int rank = (function->kind != CODE_MARKER) + (function->parking != PARKING_MEANS) +
                   (function->kind == CODE_PACKAGE && !in_pipeline);
        in_pipeline |= model_function_is_pipeline(model, frames[depth]);
        if (rank > best_rank) {
            best = frames[depth];
            best_rank = rank;
        }
    }
    return best;
}

const uint32_t *model_stack(const struct model *model, size_t stack, size_t *depth)
{
    return stack_table_functions(&model->stacks, stack, depth);
}

uint64_t model_total(const struct model *model, enum view view)
{
    uint64_t total = 0;
    for (size_t i = 0; i < model->stacks.weights.count; i++)
        add_saturating(&total, model->stacks.weights.items[i].of[view]);
    return total;
}

bool model_lost_is_exact(const struct model *model)
{
    bool exact = true;
    VEC_FOREACH (process, &model->processes) {
        VEC_FOREACH (loss, &process->losses)
            exact &= loss_is_exact(loss->cause);
    }
    return exact;
}

uint64_t model_lost(const struct model *model)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        for (size_t j = 0; j < process->losses.count; j++)
            add_saturating(&lost, process->losses.items[j].count);
    }
    return lost;
}

struct sources {
    bool cpu;
    bool runtime;
    bool cpu_only;
};

static struct sources sources_of(const struct model *model)
{
    struct sources sources = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        sources.cpu |= model->processes.items[i].cpu_samples > 0;
        sources.runtime |= model->processes.items[i].runtime_samples > 0;
        sources.cpu_only |=
            model->processes.items[i].cpu_samples > 0 && !model->processes.items[i].has_thread_time;
    }
    return sources;
}

bool model_has_view(const struct model *model, enum view view)
{
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (process->view_samples[view] > 0 ||
            (view == VIEW_WALL && (process->has_thread_time || process->runtime_samples > 0)))
            return true;
    }
    return false;
}

enum view model_default_view(const struct model *model)
{
    struct sources sources = sources_of(model);
    return sources.runtime && !sources.cpu ? VIEW_WALL : VIEW_CPU;
}

static bool ends_in_unnamed_code(const struct model *model, const uint32_t *functions, size_t depth)
{
    return model_function_is_unnamed(model, functions[depth - 1]);
}

/* Managed code that is known only by its place in an assembly. */
static bool has_unnamed_ready_to_run_code(const struct model *model, const uint32_t *functions,
                                          size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        if (model->function_facts.items[functions[i]].origin == ORIGIN_MANAGED &&
            strncmp(model_function_short_name(model, functions[i]), "0x", 2) == 0)
            return true;
    }
    return false;
}

static double percent_of_stacks(const struct model *model, enum view view,
                                bool (*counts)(const struct model *, const uint32_t *, size_t))
{
    double weight = 0;
    for (size_t i = 0; i < model->stacks.weights.count; i++) {
        size_t depth;
        const uint32_t *functions = model_stack(model, i, &depth);
        if (model->stacks.weights.items[i].of[view] > 0 && counts(model, functions, depth))
            weight += (double)model->stacks.weights.items[i].of[view];
    }
    return weight > 0 ? 100 * weight / (double)model_total(model, view) : 0;
}

static const char *why_code_is_unnamed(const struct model *model)
{
    bool has_rundown = true;
    VEC_FOREACH (process, &model->processes) {
        if (!process->from_agent && (process->cpu_samples > 0 || process->has_thread_time))
            return "collect-linux names only what the runtime's perf map lists, which lacks stubs";
        has_rundown &= process->has_rundown;
    }
    return has_rundown ? "its rundown can leave out stubs and code that was unloaded"
                       : "dotnet-trace writes names last, and only if it is stopped cleanly";
}

static void warn_of_unnamed_code(struct model *model, enum view view)
{
    double percent = percent_of_stacks(model, view, ends_in_unnamed_code);
    if (percent >= UNNAMED_PERCENT_TO_WARN)
        warnings_add(&model->warnings,
                     "%.0f%% of the view is in code that the trace does not name; %s", percent,
                     why_code_is_unnamed(model));
    percent = percent_of_stacks(model, view, has_unnamed_ready_to_run_code);
    if (percent >= UNNAMED_PERCENT_TO_WARN)
        warnings_add(&model->warnings,
                     "%.0f%% of the view goes through precompiled (ReadyToRun) methods that the "
                     "trace does not name, shown as ASSEMBLY!0xOFFSET; selftrace collect-linux "
                     "names them",
                     percent);
}

/* The agent's note on a perf event has the topic `perf_` and its name, with `_` for `-`. */
static const char *note_on(const struct model *model, enum view view)
{
    char topic[64];
    snprintf(topic, sizeof topic, "perf_%s", view_names[view]);
    for (char *at = topic; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    for (size_t i = 0; i < model->processes.count; i++) {
        VEC_FOREACH (note, &model->processes.items[i].notes) {
            if (strcmp(note->topic, topic) == 0)
                return note->text;
        }
    }
    return NULL;
}

static bool refuse_view(const struct model *model, enum view view, struct error *error)
{
    const char *note = note_on(model, view);
    struct buf why = {0};
    if (note)
        text_put_visible(&why, note);
    else
        buf_printf(&why, "%s records them", view_infos[view].recorded_by);
    error_set(error, "the trace has no samples for the %s view; %s", view_names[view],
              buf_text(&why));
    buf_release(&why);
    return false;
}

bool model_check_view(struct model *model, enum view view, struct error *error)
{
    struct sources sources = sources_of(model);
    if (view != VIEW_CPU && !model_has_view(model, view))
        return refuse_view(model, view, error);
    if ((model->label_filters || model->label_splits) && view_infos[view].is_raised)
        return error_set(error, "labels are on samples, and not on the events of the %s view",
                         view_names[view]);
    if (!model_check_routes_of_view(model, view, error))
        return false;
    if (view == VIEW_WALL && sources.cpu_only)
        warnings_add(&model->warnings, "the wall view leaves out the processes that have only "
                                       "samples of CPU time");
    if (view == VIEW_CPU && sources.runtime)
        warnings_add(&model->warnings, "the runtime's sampler does not measure CPU time; this "
                                       "counts the time that threads spent in managed code");
    warn_of_unnamed_code(model, view);
    return true;
}
