#include "cli/diff/functions.h"

#include <math.h>

struct totals compare_totals(const struct side *sides, size_t measure)
{
    struct totals totals = {0};
    for (size_t index = 0; index < SIDE_COUNT; index++)
        side_total(&sides[index], index, measure, &totals);
    return totals;
}

static void add_side(struct comparison *comparison, const struct side *side, size_t index,
                     enum view view)
{
    const struct model *model = &side->model;
    for (size_t i = 0; i < model->functions.count; i++) {
        const char *name = model_function_name(model, i);
        /* Each run numbers its compiled expressions anew. */
        const char *lambda = strstr(name, COMPILED_EXPRESSION);
        size_t size = lambda ? (size_t)(lambda - name) + strlen(COMPILED_EXPRESSION) : strlen(name);
        comparison_add(comparison, index, name, size, NULL);
    }
    const uint32_t *ids = comparison_ids(comparison, index);
    struct paired_series *all = comparison->series.items;
    /* So that a recursive function counts once. */
    size_t *last_stack = calloc(comparison->series.count + 1, sizeof *last_stack);
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        struct amounts amounts = side_stack(side, index, stack, view);
        if (amounts.weight[index] == 0)
            continue;
        size_t depth;
        const uint32_t *functions = model_stack(model, stack, &depth);
        uint32_t blamed = model_stack_blame(model, stack);
        amounts_add(&all[ids[functions[depth - 1]]].figures[RECKON_EXCLUSIVE], &amounts);
        if (blamed != FUNCTION_NONE)
            amounts_add(&all[ids[blamed]].figures[RECKON_BLAMED], &amounts);
        for (size_t i = 0; i < depth; i++) {
            uint32_t id = ids[functions[i]];
            if (last_stack[id] != stack + 1)
                amounts_add(&all[id].figures[RECKON_INCLUSIVE], &amounts);
            last_stack[id] = stack + 1;
        }
    }
    free(last_stack);
}

/* One with too few samples cannot pass for a change, even if all of them are on one side. */
static bool could_differ(const struct amounts *amounts)
{
    double weight = amounts->weight[SIDE_A] + amounts->weight[SIDE_B];
    return weight > NOISE_SIGMAS * sqrt(amounts->squares[SIDE_A] + amounts->squares[SIDE_B]);
}

struct comparison compare_functions(const struct side *sides, enum view view)
{
    struct comparison comparison = {.totals = compare_totals(sides, view)};
    for (size_t index = 0; index < SIDE_COUNT; index++)
        add_side(&comparison, &sides[index], index, view);
    size_t candidates = 0;
    VEC_FOREACH (function, &comparison.series)
        candidates += could_differ(&function->figures[RECKON_INCLUSIVE]);
    comparison.sigmas = noise_sigmas_for(candidates);
    return comparison;
}

static void add_stacks_through(struct amounts *sum, const struct side *side, size_t index,
                               enum view view, const char *text)
{
    const struct model *model = &side->model;
    bool *matches = calloc(model->functions.count + 1, sizeof *matches);
    for (size_t i = 0; i < model->functions.count; i++)
        matches[i] = strcasestr(model_function_name(model, i), text) != NULL;
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        size_t depth;
        const uint32_t *functions = model_stack(model, stack, &depth);
        while (depth > 0 && !matches[functions[depth - 1]])
            depth--;
        struct amounts amounts = side_stack(side, index, stack, view);
        if (depth > 0)
            amounts_add(sum, &amounts);
    }
    free(matches);
}

struct change compare_stacks_through(const struct side *sides, enum view view, const char *text)
{
    struct amounts sum = {0};
    struct totals totals = compare_totals(sides, view);
    for (size_t index = 0; index < SIDE_COUNT; index++)
        add_stacks_through(&sum, &sides[index], index, view, text);
    return change_of_part(&sum, &totals, NOISE_SIGMAS);
}
