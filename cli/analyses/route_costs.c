#include "cli/analyses/route_costs.h"

#include "cli/analyses/analyses.h"
#include "cli/model/contexts.h"

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    struct route_costs *costs = &process->routes;
    breakdown_add(sample->view == VIEW_CPU ? &costs->cpu : &costs->allocated, sample->stack,
                  sample_route_name(&sample->context), "", sample->weight);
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
}
