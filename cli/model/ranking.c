#include "cli/model/ranking.h"

static int compare_functions(const void *left, const void *right, void *by_inclusive)
{
    const struct ranked_function *a = left;
    const struct ranked_function *b = right;
    if (*(bool *)by_inclusive && a->inclusive != b->inclusive)
        return a->inclusive > b->inclusive ? -1 : 1;
    if (a->exclusive != b->exclusive)
        return a->exclusive > b->exclusive ? -1 : 1;
    if (a->inclusive != b->inclusive)
        return a->inclusive > b->inclusive ? -1 : 1;
    return strcmp(a->name, b->name);
}

static size_t group_of(const struct model *model, enum grouping grouping, uint32_t function)
{
    if (grouping == BY_FUNCTION)
        return function;
    const struct function *facts = &model->function_facts.items[function];
    return grouping == BY_MODULE ? facts->module : facts->kind;
}

static const char *group_name(const struct model *model, enum grouping grouping, size_t group)
{
    if (grouping == BY_KIND)
        return code_kind_names[group];
    return grouping == BY_MODULE ? model_module_name(model, group)
                                 : model_function_name(model, group);
}

ptrdiff_t ranking_own_frame(const struct model *model, const uint32_t *frames, size_t depth)
{
    for (bool in_pipeline = false; depth-- > 0;) {
        const struct function *function = &model->function_facts.items[frames[depth]];
        if (function->kind == CODE_USER && !(function->is_middleware && in_pipeline))
            return (ptrdiff_t)depth;
        in_pipeline = in_pipeline || model_function_is_pipeline(model, frames[depth]);
    }
    return -1;
}

/* `last_stack` has a zero for each group, and the ranking's rows are zeroed too. */
static void add_stacks(struct ranking *ranking, size_t *last_stack, const struct model *model,
                       enum grouping grouping)
{
    struct ranked_function *groups = ranking->functions.items;
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        uint64_t weight = model->stacks.weights.items[stack].of[ranking->view];
        size_t depth;
        const uint32_t *frames = model_stack(model, stack, &depth);
        ptrdiff_t top =
            ranking->is_mine ? ranking_own_frame(model, frames, depth) : (ptrdiff_t)depth - 1;
        add_saturating(top >= 0 ? &groups[group_of(model, grouping, frames[top])].exclusive
                                : &ranking->outside,
                       weight);
        for (size_t i = 0; weight > 0 && i < depth; i++) {
            if (ranking->is_mine && model_function_kind(model, frames[i]) != CODE_USER)
                continue;
            size_t group = group_of(model, grouping, frames[i]);
            if (last_stack[group] != stack + 1)
                add_saturating(&groups[group].inclusive, weight);
            last_stack[group] = stack + 1;
        }
    }
}

static void rank(struct ranking *ranking, const struct model *model, size_t limit,
                 enum grouping grouping)
{
    bool by_inclusive = ranking->by_inclusive;
    ranking->total = model_total(model, ranking->view);
    const size_t counts[] = {model->functions.count, model->modules.count, CODE_KIND_COUNT};
    size_t count = counts[grouping];
    if (count == 0)
        return;
    size_t *last_stack = calloc(count, sizeof *last_stack);
    (void)VEC_RESERVE(&ranking->functions, count);
    struct ranked_function *functions = ranking->functions.items;
    for (size_t i = 0; i < count; i++)
        functions[i] =
            (struct ranked_function){.name = group_name(model, grouping, i), .id = (uint32_t)i};
    add_stacks(ranking, last_stack, model, grouping);
    free(last_stack);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if ((by_inclusive || grouping == BY_KIND ? functions[i].inclusive
                                                 : functions[i].exclusive) > 0)
            functions[kept++] = functions[i];
    }
    qsort_r(functions, kept, sizeof *functions, compare_functions, &by_inclusive);
    ranking->functions.count = MIN(kept, limit);
}

void ranking_init(struct ranking *ranking, const struct model *model, enum view view,
                  bool by_inclusive, size_t limit, enum grouping grouping)
{
    *ranking = (struct ranking){.view = view, .by_inclusive = by_inclusive};
    rank(ranking, model, limit, grouping);
}

void ranking_init_mine(struct ranking *ranking, const struct model *model, enum view view,
                       bool by_inclusive, size_t limit, enum grouping grouping)
{
    *ranking = (struct ranking){.view = view, .by_inclusive = by_inclusive, .is_mine = true};
    rank(ranking, model, limit, grouping);
}

double ranking_percent(const struct ranking *ranking, uint64_t weight)
{
    return ranking->total > 0 ? 100.0 * (double)weight / (double)ranking->total : 0;
}

void ranking_release(struct ranking *ranking)
{
    VEC_RELEASE(&ranking->functions);
}
