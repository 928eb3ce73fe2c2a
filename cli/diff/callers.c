#include "cli/diff/callers.h"

#include <math.h>

#define MOST_CANDIDATES 512 /* each pair of them takes a number */
#define MOSTLY 0.75
/*
 * A function that holds much of the total has hardly any sampling noise, and equal work takes a
 * little more or less time in each run.
 */
#define LEAST_CHANGE 0.1

struct search {
    const struct comparison *comparison;
    const char *program;
    series_changes candidates;
    uint32_t *place_of; /* by the comparison's function; from 1, or 0 for none */
    struct function facts[MOST_CANDIDATES]; /* by place, as are these */
    double with_any_below[MOST_CANDIDATES]; /* the growth of its stacks that have another */
    size_t last_stack[MOST_CANDIDATES];     /* so that a recursive function counts once */
    double in_leaves[MOST_CANDIDATES];      /* how much of its change shows in its stacks' leaves */
    struct map claimed; /* by place and leaf: how much of the leaf's change that counts so far */
    double growth[][MOST_CANDIDATES]; /* of the stacks with the first above the second */
};

/* An address tells nothing, and a compiled expression is any of many. */
static bool is_nameless(const char *name)
{
    return strstr(name, "!0x") || strstr(name, COMPILED_EXPRESSION);
}

static void choose_candidates(struct search *search)
{
    size_t kept = 0;
    VEC_FOREACH (function, &search->candidates) {
        const struct change *change = &function->change;
        if (kept == MOST_CANDIDATES || is_nameless(function->name) ||
            fabs(change_growth(change)) <=
                change->noise + LEAST_CHANGE * fmin(change->a, change->b))
            continue;
        search->candidates.items[kept++] = *function;
        search->place_of[function->index] = (uint32_t)kept;
    }
    search->candidates.count = kept;
}

static void claim_leaf(struct search *search, size_t place, size_t leaf, double growth)
{
    struct change change = comparison_change(search->comparison, leaf, RECKON_EXCLUSIVE);
    if (growth * change_growth(&change) <= 0 ||
        growth * change_growth(&search->candidates.items[place].change) <= 0)
        return;
    struct map_entry *entry = map_add_u64(&search->claimed, leaf * MOST_CANDIDATES + place, NULL);
    double claimed;
    memcpy(&claimed, &entry->value, sizeof claimed);
    double more = fmin(fabs(growth), fabs(change_growth(&change)) - claimed);
    search->in_leaves[place] += more;
    claimed += more;
    memcpy(&entry->value, &claimed, sizeof claimed);
}

/*
 * Whether only its frame came or went, while the work under it stayed, as when it was inlined in
 * one run, or renamed.
 */
static bool is_only_a_frame(const struct search *search, size_t place)
{
    const struct change *change = &search->candidates.items[place].change;
    double size = fabs(change_growth(change));
    return size >= MOSTLY * fmax(change->a, change->b) && search->in_leaves[place] < size / 2;
}

static void add_stack(struct search *search, const struct model *model, const uint32_t *ids,
                      size_t stack, size_t serial, double growth)
{
    uint32_t below[MOST_CANDIDATES];
    size_t depth, count = 0;
    const uint32_t *functions = model_stack(model, stack, &depth);
    size_t leaf = ids[functions[depth - 1]];
    while (depth-- > 0) {
        uint32_t place = search->place_of[ids[functions[depth]]];
        if (place-- == 0 || search->last_stack[place] == serial)
            continue;
        search->last_stack[place] = serial;
        search->facts[place] = model->function_facts.items[functions[depth]];
        search->with_any_below[place] += count > 0 ? growth : 0;
        for (size_t i = 0; i < count; i++)
            search->growth[place][below[i]] += growth;
        below[count++] = place;
        claim_leaf(search, place, leaf, growth);
    }
}

static bool in_one_module(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "!") + 1) == 0;
}

/* Whether its assembly has the program's first name, as Shop.Data has that of Shop.Api. */
static bool is_programs_own(const struct search *search, const char *name)
{
    size_t size = strcspn(name, ".!");
    return size == strcspn(search->program, ".") && strncmp(name, search->program, size) == 0;
}

/*
 * A change within a library is also told by the program's method that calls it, but one within the
 * program not by a library's middleware.
 */
static bool is_explained(const struct search *search, size_t place)
{
    const struct series_change *all = search->candidates.items, *function = &all[place];
    double growth = change_growth(&function->change);
    struct change own = comparison_change(search->comparison, function->index, RECKON_EXCLUSIVE);
    if (own.verdict == function->change.verdict && change_growth(&own) / growth >= MOSTLY)
        return true;
    /* The start of a thread is what several causes have in common, and tells nothing. */
    const struct function *facts = &search->facts[place];
    if ((facts->in_runtime || facts->kind == CODE_FRAMEWORK || facts->kind == CODE_PACKAGE) &&
        search->with_any_below[place] / growth >= 1 - MOSTLY)
        return true;
    for (size_t other = 0; other < search->candidates.count; other++) {
        if (search->growth[place][other] / growth >= MOSTLY && !is_only_a_frame(search, other) &&
            all[other].change.verdict == function->change.verdict &&
            (facts->kind != CODE_USER || in_one_module(function->name, all[other].name) ||
             is_programs_own(search, all[other].name)))
            return true;
    }
    return false;
}

/* Whether it is only one of the many callees of a function that is listed already. */
static bool is_detail(const struct search *search, size_t place, const series_changes *callers)
{
    double growth = change_growth(&search->candidates.items[place].change);
    VEC_FOREACH (caller, callers) {
        if (search->growth[search->place_of[caller->index] - 1][place] / growth >= MOSTLY &&
            fabs(growth) < (1 - MOSTLY) * fabs(change_growth(&caller->change)))
            return true;
    }
    return false;
}

series_changes callers_find(const struct comparison *comparison, const struct side *sides,
                            enum view view)
{
    struct search *search = calloc(1, sizeof *search + MOST_CANDIDATES * sizeof *search->growth);
    search->comparison = comparison;
    const struct model *later = &sides[SIDE_B].model;
    search->program = later->processes.count > 0 ? later->processes.items[0].info.program : "";
    search->place_of = calloc(comparison->series.count + 1, sizeof *search->place_of);
    search->candidates = comparison_rank(comparison, RECKON_INCLUSIVE, RANK_BY_DIFFERENCE);
    choose_candidates(search);
    for (size_t index = 0; index < SIDE_COUNT; index++) {
        const struct model *model = &sides[index].model;
        for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
            double weight = side_stack(&sides[index], index, stack, view).weight[index];
            if (weight > 0)
                add_stack(search, model, comparison_ids(comparison, index), stack,
                          (stack + 1) * SIDE_COUNT + index, index == SIDE_A ? -weight : weight);
        }
    }
    series_changes callers = {0};
    for (size_t place = 0; place < search->candidates.count; place++) {
        if (!is_only_a_frame(search, place) && !is_explained(search, place) &&
            !is_detail(search, place, &callers))
            VEC_PUSH(&callers, search->candidates.items[place]);
    }
    VEC_RELEASE(&search->candidates);
    map_release(&search->claimed);
    free(search->place_of);
    free(search);
    return callers;
}
