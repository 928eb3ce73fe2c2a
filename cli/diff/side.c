#include "cli/diff/side.h"

#include "cli/model/contexts.h"
#include "lib/base/clock.h"

#define ALLOCATION_SAMPLED_EVENT 303
#define LONGEST_STEP_PERIODS 2
#define ASSUMED_RATE 100 /* for another tool's sampler */

static bool is_sampled(const struct model_sample *sample)
{
    return sample->is_estimate || !view_infos[sample->view].is_whole;
}

static bool is_agents_cpu(const struct model_sample *sample)
{
    return sample->view == VIEW_CPU && sample->process->from_agent &&
           sample->process->info.sample_rate > 0;
}

/*
 * The agent's sample of a thread is one draw, whatever it weighs. Any other long weight of time
 * stands for many ticks of the sampler, and is as sure as they are.
 */
static uint64_t step_of(const struct model_sample *sample)
{
    if (view_infos[sample->view].unit != UNIT_NANOSECONDS ||
        (is_agents_cpu(sample) && sample->thread_id != 0))
        return sample->weight;
    uint32_t rate = sample->process->info.sample_rate;
    return MIN(sample->weight, LONGEST_STEP_PERIODS * NS_PER_S / (rate ? rate : ASSUMED_RATE));
}

static struct route_sums *sums_of_route(struct side *side, const char *name)
{
    size_t index = map_index(&side->routes, map_add(&side->routes, name, strlen(name), NULL));
    if (index == side->route_sums.count)
        VEC_PUSH(&side->route_sums, (struct route_sums){0});
    return &side->route_sums.items[index];
}

static void on_sample(void *context, const struct model_sample *sample)
{
    struct side *side = context;
    struct route_sums *route = sums_of_route(side, sample_route_name(&sample->context));
    route->weight[sample->view] += (double)sample->weight;
    if (!is_sampled(sample) || sample->weight == 0)
        return;
    while (side->squares.count <= sample->stack)
        VEC_PUSH(&side->squares, (struct squares){0});
    uint64_t size = step_of(sample);
    double square = (double)sample->weight * (double)size;
    side->squares.items[sample->stack].of[sample->view] += square;
    route->squares.of[sample->view] += square;
    if (view_is_level(sample->view) || sample->view == VIEW_NATIVE_ALLOC ||
        (sample->view == VIEW_ALLOC && sample->event &&
         sample->event->kind->id == ALLOCATION_SAMPLED_EVENT))
        side->random.of[sample->view] += square;
    if (is_agents_cpu(sample) && sample->thread_id == 0)
        side->unseen_ns += (double)sample->weight;
    if (sample->is_estimate) /* their total is exact */
        return;

    uint64_t key[] = {sample->view, sample->process_index, sample->thread_id};
    bool added;
    struct map_entry *step = map_add(&side->steps, key, sizeof key, &added);
    step->value = added ? size : MIN(step->value, size);
}

static bool has_missed_ticks(const struct side *side)
{
    VEC_FOREACH (process, &side->model.processes) {
        if (process_missed_ticks(process))
            return true;
    }
    return false;
}

static void unload(struct side *side)
{
    analyses_release(&side->analyses);
    model_release(&side->model);
    VEC_RELEASE(&side->squares);
    map_release(&side->steps);
    map_release(&side->routes);
    VEC_RELEASE(&side->route_sums);
    *side = (struct side){.trace = side->trace};
}

bool side_load(struct side *side, struct model_options options, bool per_second,
               struct error *error)
{
    unload(side);
    analyses_init(&side->analyses, &side->model,
                  ANALYSIS_GC | ANALYSIS_ALLOC | ANALYSIS_EXCEPTIONS | ANALYSIS_CONTENTION);
    options.observer = &(struct model_observer){
        .sample = on_sample, .context = side, .next = &side->analyses.observer};
    if (!model_load(&side->model, &side->trace, &options, error))
        return false;
    if (has_missed_ticks(side))
        warnings_add(&side->model.warnings,
                     "work ran between the kernel's ticks and is [unsampled], which adds to the "
                     "noise of each function's CPU time, but not of the total");
    else
        side->unseen_ns = 0;
    uint64_t duration_ns = side->model.to_ns - side->model.from_ns;
    if (per_second && duration_ns == 0)
        return error_set(error, "%s covers no time, so it has no rates", side->trace.path);
    side->scale = per_second ? (double)NS_PER_S / (double)duration_ns : 1;
    return true;
}

void side_release(struct side *side)
{
    unload(side);
    trace_release(&side->trace);
}

unsigned side_detail(const struct side *side)
{
    enum {
        AS_ON_THE_THREAD = 1,
        FOLDED = 2,
        ASYNC_CALLERS = 4,
    };
    unsigned detail = 0;
    VEC_FOREACH (process, &side->model.processes) {
        detail |= run_info_has_logical_stacks(&process->info) ? FOLDED : AS_ON_THE_THREAD;
        detail |= process->has_callers ? ASYNC_CALLERS : 0;
    }
    return detail;
}

bool side_can_select(const struct side *side, size_t measure)
{
    const struct model *model = &side->model;
    if (measure == MEASURE_GC_PAUSE)
        return !model->route_filters;
    enum view view = (enum view)measure;
    if (model->label_filters && view_infos[view].is_raised)
        return false;
    return !model->route_filters || !model_has_view(model, view) ||
           model_view_has_routes(model, view);
}

bool side_has(const struct side *side, size_t measure)
{
    static const unsigned analysis_of[MEASURE_COUNT] = {
        [VIEW_ALLOC] = ANALYSIS_ALLOC,
        [VIEW_EXCEPTIONS] = ANALYSIS_EXCEPTIONS,
        [VIEW_CONTENTION] = ANALYSIS_CONTENTION,
        [MEASURE_GC_PAUSE] = ANALYSIS_GC,
    };
    if (!side_can_select(side, measure))
        return false;
    VEC_FOREACH (process, &side->analyses.processes) {
        if (process->recorded & analysis_of[measure])
            return true;
    }
    return measure != MEASURE_GC_PAUSE && model_has_view(&side->model, (enum view)measure);
}

struct amounts side_stack(const struct side *side, size_t index, size_t stack, enum view view)
{
    struct amounts amounts = {0};
    double scale = side_scale(side, view);
    amounts.weight[index] = scale * (double)side->model.stacks.weights.items[stack].of[view];
    if (stack < side->squares.count)
        amounts.squares[index] = scale * scale * side->squares.items[stack].of[view];
    return amounts;
}

/* Each thread's total misses up to one step, whose mean square is a third of the step's. */
static double variance_of_total(const struct side *side, enum view view)
{
    if (side->model.label_filters || side->model.route_filters) {
        /* Which samples are selected is a matter of chance. */
        double squares = 0;
        VEC_FOREACH (stack, &side->squares)
            squares += stack->of[view];
        return squares;
    }
    double variance = side->random.of[view];
    MAP_FOREACH (step, &side->steps) {
        if (*(const uint64_t *)map_key(&side->steps, step) == view)
            variance += (double)step->value * (double)step->value / 3;
    }
    return variance;
}

void side_total(const struct side *side, size_t index, size_t measure, struct totals *totals)
{
    double weight = 0, variance = 0;
    if (measure == MEASURE_GC_PAUSE) {
        VEC_FOREACH (process, &side->analyses.processes)
            weight += (double)process->gc.pause_ns;
    } else {
        weight = (double)model_total(&side->model, (enum view)measure);
        variance = variance_of_total(side, (enum view)measure);
    }
    double scale = side_scale(side, measure);
    totals->weight[index] = scale * weight;
    totals->variance[index] = scale * scale * variance;
    totals->unseen[index] = measure == VIEW_CPU ? side->scale * side->unseen_ns : 0;
}

const char *measure_name(size_t measure)
{
    return measure == MEASURE_GC_PAUSE ? "gc-pause" : view_names[measure];
}

enum view measure_unit(size_t measure)
{
    return measure == MEASURE_GC_PAUSE ? VIEW_WALL : (enum view)measure;
}
