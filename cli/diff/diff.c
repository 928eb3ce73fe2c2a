#include "cli/diff/diff.h"

#include "cli/model/lines.h"

#include <math.h>

#include "cli/diff/callers.h"
#include "cli/diff/routes.h"
#include "cli/model/contexts.h"
#include "cli/trace/redact.h"

#define UNEQUAL_DURATION_RATIO 2

bool diff_has(const struct diff *diff, size_t measure)
{
    return side_has(&diff->sides[SIDE_A], measure) && side_has(&diff->sides[SIDE_B], measure);
}

const char *diff_path(const struct diff *diff, size_t index)
{
    return diff->redacted ? REDACTED_TEXT : diff->sides[index].trace.path;
}

static bool load_sides(struct diff *diff, struct model_options loading, struct error *error)
{
    diff->physical = loading.physical;
    return side_load(&diff->sides[SIDE_A], loading, diff->per_second, error) &&
           side_load(&diff->sides[SIDE_B], loading, diff->per_second, error);
}

/* Leaves the modules that both sides have, but only one with lines. A value has that side's bit. */
static void find_lines_of_one_side(const struct diff *diff, struct map *modules)
{
    for (size_t index = 0; index < SIDE_COUNT; index++)
        model_mark_modules_with_lines(&diff->sides[index].model, modules, 1U << index);
    MAP_FOREACH (entry, modules) {
        const struct side *other = &diff->sides[entry->value == 1U << SIDE_A ? SIDE_B : SIDE_A];
        if (entry->value == (1U << SIDE_COUNT) - 1 ||
            !map_find(&other->model.modules, map_key(modules, entry), entry->key_size))
            map_remove(modules, entry);
    }
}

bool diff_load(struct diff *diff, struct model_options loading, struct error *error)
{
    /* A route may be new, or gone. */
    loading.selection.may_be_empty = !loading.selection.trace_id;
    if (!load_sides(diff, loading, error))
        return false;
    bool selects = !loading.selection.route;
    for (size_t index = 0; index < SIDE_COUNT; index++)
        selects |= diff->sides[index].routes.count > 0;
    if (!selects)
        return error_set(
            error, "--route \"%s\" selects nothing in either trace; the requests report lists them",
            loading.selection.route);
    diff->detail_differs =
        !loading.physical && side_detail(&diff->sides[SIDE_A]) != side_detail(&diff->sides[SIDE_B]);
    loading.physical |= diff->detail_differs;
    if (!loading.physical)
        loading.without_inlined = diff->sides[SIDE_A].model.stacks.has_inlined ^
                                  diff->sides[SIDE_B].model.stacks.has_inlined;
    diff->without_inlined = loading.without_inlined != 0;
    SCOPED(map) unlined = {0};
    loading.unlined.modules = &unlined;
    if (loading.selection.lines)
        find_lines_of_one_side(diff, &unlined);
    if ((diff->detail_differs || diff->without_inlined || unlined.count > 0) &&
        !load_sides(diff, loading, error))
        return false;
    MAP_FOREACH (module, &unlined)
        warnings_add(&diff->sides[module->value == 1U << SIDE_A ? SIDE_B : SIDE_A].model.warnings,
                     "no line of %s is known, so it is compared without lines",
                     (const char *)map_key(&unlined, module));
    return true;
}

/* The first that both have, where A's own default is not one. */
enum view diff_default_view(const struct diff *diff)
{
    enum view usual = model_default_view(&diff->sides[SIDE_A].model);
    for (enum view view = 0; view < VIEW_COUNT && !diff_has(diff, usual); view++) {
        if (diff_has(diff, view))
            return view;
    }
    return usual;
}

static bool require(const struct diff *diff, size_t measure, struct error *error)
{
    for (const struct side *side = diff->sides; side < diff->sides + SIDE_COUNT; side++) {
        if (!side_can_select(side, measure))
            return error_set(error, "in %s, %s has no %s to select by", side->trace.path,
                             measure_name(measure),
                             side->model.label_filters ? "labels" : "routes");
        if (!side_has(side, measure))
            return error_set(error, "%s did not record %s; %s does", side->trace.path,
                             measure_name(measure),
                             measure == MEASURE_GC_PAUSE ? "--profile gc-collect"
                                                         : view_infos[measure].recorded_by);
    }
    return true;
}

/* Gives the gate its culprit, and returns that function's change. */
static struct change find_culprit(const struct diff *diff, struct gate *gate)
{
    SCOPED(comparison) comparison = compare_functions(diff->sides, (enum view)gate->rule->measure);
    series_changes changes = comparison_rank(&comparison, RECKON_BLAMED, RANK_BY_DIFFERENCE);
    struct change change = {0};
    for (size_t i = 0; !gate->culprit && i < changes.count; i++) {
        change = changes.items[i].change;
        if (change_growth(&change) > 0)
            gate->culprit = strdup(changes.items[i].name);
    }
    VEC_RELEASE(&changes);
    return change;
}

static bool has_routes(const struct diff *diff, const struct side *side)
{
    return !diff->redacted && model_view_has_routes(&side->model, diff->view);
}

static bool measure_rule(const struct diff *diff, const struct rule *rule, struct change *change,
                         struct error *error)
{
    if (!rule->name) {
        struct totals totals = compare_totals(diff->sides, rule->measure);
        *change = change_of_totals(&totals);
        return true;
    }
    const char *view = view_names[diff->view];
    if (rule->is_of_route && diff->redacted)
        return error_set(error, "--redact leaves out routes; gate a total with --route instead");
    for (size_t index = 0; rule->is_of_route && index < SIDE_COUNT; index++) {
        if (!has_routes(diff, &diff->sides[index]))
            return error_set(error, "the %s view of %s has no routes", view,
                             diff_path(diff, index));
    }
    *change = (rule->is_of_route ? compare_matching_routes
                                 : compare_stacks_through)(diff->sides, diff->view, rule->name);
    if (change->a > 0 || change->b > 0)
        return true;
    return rule->is_of_route
               ? error_set(error, "no route of either trace's %s view matches that", view)
               : error_set(error, "no function of either trace's %s view has that in its name%s",
                           view,
                           diff->detail_differs || diff->without_inlined
                               ? ", at the detail that both have"
                               : "");
}

static bool judge(const struct diff *diff, const struct rule *rule, struct error *error)
{
    struct change change = {0};
    if (!require(diff, rule->measure, error) || !measure_rule(diff, rule, &change, error))
        return false;
    struct gate gate = rule_judge(rule, change);
    if (gate.exceeded && !gate.failed)
        warnings_add(&diff->job->warnings,
                     "there are too few samples to judge '%s'; trace for longer, or raise --rate",
                     rule->text);
    struct change culprit = {0};
    if (gate.failed && !rule->name && rule->measure != MEASURE_GC_PAUSE)
        culprit = find_culprit(diff, &gate);
    gate.text = diff_describe_gate(diff, &gate, &culprit);
    VEC_PUSH(&diff->job->gates, gate);
    return true;
}

static bool gates_cpu(const struct diff *diff)
{
    VEC_FOREACH (rule, &diff->job->rules) {
        if (rule->measure == VIEW_CPU)
            return true;
    }
    return false;
}

static void gather_warnings(struct diff *diff)
{
    double durations[SIDE_COUNT];
    for (size_t index = 0; index < SIDE_COUNT; index++) {
        struct model *model = &diff->sides[index].model;
        struct error ignored; /* a view that was recorded and is empty still compares */
        model_check_view(model, diff->view, &ignored);
        if (diff->view != VIEW_CPU && gates_cpu(diff))
            model_check_view(model, VIEW_CPU, &ignored);
        if (diff->redacted)
            warnings_withhold(&model->warnings);
        VEC_FOREACH (line, &model->warnings.lines)
            warnings_add(&diff->job->warnings, "%c: %s", "AB"[index], *line);
        diff->job->warnings.left_out += model->warnings.left_out;
        durations[index] = (double)(model->to_ns - model->from_ns);
    }
    if (!diff->per_second &&
        fmax(durations[SIDE_A], durations[SIDE_B]) >
            UNEQUAL_DURATION_RATIO * fmin(durations[SIDE_A], durations[SIDE_B]))
        warnings_add(&diff->job->warnings,
                     "one trace is over twice as long as the other; unless they "
                     "did the same work, compare rates with --per-second");
}

bool diff_compare(struct diff *diff, struct error *error)
{
    if (!require(diff, diff->view, error))
        return false;
    if (diff_has(diff, VIEW_CPU) && (diff->view == VIEW_CPU || gates_cpu(diff)) &&
        model_default_view(&diff->sides[SIDE_A].model) !=
            model_default_view(&diff->sides[SIDE_B].model))
        warnings_add(&diff->job->warnings,
                     "the traces come from different samplers, so their times "
                     "are not alike");
    gather_warnings(diff);
    VEC_FOREACH (rule, &diff->job->rules) {
        if (!judge(diff, rule, error))
            return rule_blame(rule, error);
    }
    if (has_routes(diff, &diff->sides[SIDE_A]) && has_routes(diff, &diff->sides[SIDE_B])) {
        diff->by_route = compare_routes(diff->sides, diff->view);
        diff->routes = comparison_rank(&diff->by_route, 0, RANK_BY_DIFFERENCE);
    }
    diff->comparison = compare_functions(diff->sides, diff->view);
    diff->functions =
        comparison_rank(&diff->comparison, diff->inclusive ? RECKON_INCLUSIVE : RECKON_EXCLUSIVE,
                        RANK_BY_DIFFERENCE);
    if (!diff->inclusive)
        diff->callers = callers_find(&diff->comparison, diff->sides, diff->view);
    return true;
}

void diff_release(struct diff *diff)
{
    side_release(&diff->sides[SIDE_A]);
    side_release(&diff->sides[SIDE_B]);
    comparison_release(&diff->comparison);
    comparison_release(&diff->by_route);
    VEC_RELEASE(&diff->routes);
    VEC_RELEASE(&diff->functions);
    VEC_RELEASE(&diff->callers);
}
