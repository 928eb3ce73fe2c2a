#include "cli/analysis/model.h"

#include <inttypes.h>

#include "cli/analysis/run_loader.h"
#include "cli/analysis/symbols.h"

#define UNNAMED_PERCENT_TO_WARN 5

static void warn_of_losses(struct model *model, const struct process *process)
{
    for (size_t i = 0; i < process->losses.count; i++) {
        const struct loss *loss = &process->losses.items[i];
        warnings_add(&model->warnings,
                     "process %u lost %" PRIu64 " %s (%s), so its figures are too low",
                     process->info.process_id, loss->count, loss->unit, loss->cause);
    }
}

bool model_load(struct model *model, const struct trace *trace, const struct model_options *options,
                struct error *error)
{
    for (size_t i = 0; i < trace->runs.count; i++) {
        const struct trace_run *run = &trace->runs.items[i];
        enum trace_outcome outcome = run_load(model, run, options, error);
        if (outcome == TRACE_FAILED)
            return false;
        if (outcome != TRACE_UNREADABLE)
            warn_of_losses(model, &model->processes.items[model->processes.count - 1]);
        else if (run->file_count == 1)
            warnings_add(&model->warnings, "%s; it was left out", error->message);
    }
    catalog_sort(&model->catalog);
    return model->processes.count > 0;
}

void model_release(struct model *model)
{
    map_release(&model->functions);
    stack_table_release(&model->stacks);
    catalog_release(&model->catalog);
    VEC_FOREACH (process, &model->processes)
        process_release(process);
    VEC_RELEASE(&model->processes);
    warnings_release(&model->warnings);
}

const char *model_function_name(const struct model *model, size_t function)
{
    return map_key(&model->functions, &model->functions.entries.items[function]);
}

const uint32_t *model_stack(const struct model *model, size_t stack, size_t *depth)
{
    const uint32_t *functions = stack_table_frames(&model->stacks, stack, depth);
    *depth /= sizeof *functions;
    return functions;
}

uint64_t model_total(const struct model *model, enum view view)
{
    uint64_t total = 0;
    for (size_t i = 0; i < model->stacks.weights.count; i++)
        add_saturating(&total, model->stacks.weights.items[i].of[view]);
    return total;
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
};

static struct sources sources_of(const struct model *model)
{
    struct sources sources = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        sources.cpu |= model->processes.items[i].cpu_samples > 0;
        sources.runtime |= model->processes.items[i].runtime_samples > 0;
    }
    return sources;
}

enum view model_default_view(const struct model *model)
{
    struct sources sources = sources_of(model);
    return sources.runtime && !sources.cpu ? VIEW_WALL : VIEW_CPU;
}

static void warn_of_unnamed_code(struct model *model, enum view view)
{
    static const char unnamed[] = UNKNOWN_MODULE "!0x";
    double weight = 0;
    for (size_t i = 0; i < model->stacks.weights.count; i++) {
        size_t depth;
        const uint32_t *functions = model_stack(model, i, &depth);
        if (strncmp(model_function_name(model, functions[depth - 1]), unnamed, strlen(unnamed)) ==
            0)
            weight += (double)model->stacks.weights.items[i].of[view];
    }
    double percent = weight > 0 ? 100 * weight / (double)model_total(model, view) : 0;
    if (percent >= UNNAMED_PERCENT_TO_WARN)
        warnings_add(&model->warnings,
                     "%.0f%% of the time is in code that the trace does not name; "
                     "dotnet-trace writes names last, and only if it is stopped cleanly",
                     percent);
}

bool model_check_view(struct model *model, enum view view, struct error *error)
{
    struct sources sources = sources_of(model);
    if (view == VIEW_WALL && !sources.runtime)
        return error_set(error, "the trace has no samples of wall time; the profile "
                                "dotnet-sampled-thread-time records them");
    if (view == VIEW_WALL && sources.cpu)
        warnings_add(&model->warnings, "the wall view leaves out the processes that have only "
                                       "samples of CPU time");
    if (view == VIEW_CPU && sources.runtime)
        warnings_add(&model->warnings, "the runtime's sampler does not measure CPU time; this "
                                       "counts the time that threads spent in managed code");
    warn_of_unnamed_code(model, view);
    return true;
}
