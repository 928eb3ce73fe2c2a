#include "cli/analyses/route_costs.h"

#include "cli/analyses/analyses.h"
#include "cli/model/contexts.h"

static bool compiles(const struct model *model, uint32_t stack)
{
    size_t depth;
    const uint32_t *functions = model_stack(model, stack, &depth);
    while (depth > 0 && model_function_kind(model, functions[depth - 1]) != CODE_JIT)
        depth--;
    return depth > 0;
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    struct route_costs *costs = &process->routes;
    breakdown_add(sample->view == VIEW_CPU ? &costs->cpu : &costs->allocated, sample->stack,
                  sample_route_name(&sample->context), "", sample->weight);
    if (sample->view != VIEW_CPU || !sample->context.route ||
        !compiles(process->model, sample->stack))
        return;
    buf_printf(&process->detail, "%lld", (long long)(sample->time_ns / (int64_t)NS_PER_S));
    breakdown_add(&costs->jit, sample->stack, sample->context.route, buf_text(&process->detail),
                  sample->weight);
}

static bool has_routes(struct process_analysis *process)
{
    return process->process->has_routes || process->recorded & ANALYSIS_SERVED;
}

const struct analyser routes_analyser = {.needs = ANALYSIS_SERVED,
                                         .views = VIEW_BIT(VIEW_CPU) | VIEW_BIT(VIEW_ALLOC),
                                         .take_sample = take_sample,
                                         .finish = has_routes};

void route_costs_release(struct route_costs *costs)
{
    breakdown_release(&costs->cpu);
    breakdown_release(&costs->allocated);
    breakdown_release(&costs->jit);
}
