#include <math.h>

#include "cli/base/text.h"
#include "cli/diff/diff.h"

#define NAME_WIDTH 29 /* what the figures leave of 80 columns */
#define FIGURES "%9s %9s %9s %9s %9s "

struct figure {
    char text[48];
};

static struct figure amount_text(const struct diff *diff, size_t measure, const char *sign,
                                 double amount)
{
    SCOPED(buf) text = {0};
    enum view view = measure_unit(measure);
    if (diff->per_second && view_infos[view].unit == UNIT_COUNT)
        buf_printf(&text, "%.2f", amount);
    else
        view_put_weight(&text, view, (uint64_t)fmin(amount + 0.5, 0x1p63));
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%s", sign, buf_text(&text));
    return figure;
}

static struct figure growth_text(const struct diff *diff, size_t measure,
                                 const struct change *change)
{
    double growth = change_growth(change);
    return amount_text(diff, measure, growth < 0 ? "-" : "+", fabs(growth));
}

static struct figure percent_text(const struct change *change)
{
    struct figure figure = change->b > 0 ? (struct figure){"new"} : (struct figure){"+0.0%"};
    if (change->a > 0)
        snprintf(figure.text, sizeof figure.text, "%+.1f%%",
                 100 * change_growth(change) / change->a);
    return figure;
}

/* Rates keep their fractions, and totals are whole. */
static void put_amount(struct sheet *sheet, const struct diff *diff, size_t measure,
                       const char *name, double amount)
{
    enum view view = measure_unit(measure);
    if (view_infos[view].unit == UNIT_NANOSECONDS)
        amount /= 1000;
    sheet_value(sheet, sheet_format(sheet, "%s_%s", name, view_json_unit(view)),
                diff->per_second || fabs(amount) >= 0x1p63 ? AS_RATE(amount)
                                                           : AS_INTEGER(llround(amount)));
}

/* Fills the open object. With a `label`, it is also a row of the text. */
static void put_change(struct sheet *sheet, const struct diff *diff, size_t measure,
                       const struct change *change, const char *label, bool label_below)
{
    double growth = change_growth(change);
    put_amount(sheet, diff, measure, "a", change->a);
    put_amount(sheet, diff, measure, "b", change->b);
    put_amount(sheet, diff, measure, "change", growth);
    put_amount(sheet, diff, measure, "noise", change->noise);
    sheet_value(sheet, "change_percent",
                change->a > 0 ? AS_REAL(round(10000 * growth / change->a) / 100) : AS_UNKNOWN);
    sheet_value(sheet, "verdict", AS_TEXT(verdict_names[change->verdict]));
    if (!label)
        return;
    struct figure noise = amount_text(diff, measure, "", change->noise);
    sheet_say(sheet, FIGURES "%s", amount_text(diff, measure, "", change->a).text,
              amount_text(diff, measure, "", change->b).text,
              growth_text(diff, measure, change).text, percent_text(change).text,
              change->noise > 0 ? noise.text : "none",
              label_below ? "" : sheet_format(sheet, " %s", label));
    if (label_below)
        sheet_say(sheet, "    %s", label);
}

static void put_heading(struct sheet *sheet, const char *last)
{
    sheet_say(sheet, FIGURES " %s", "A", "B", "Change", "", "Noise", last);
}

static void put_side(struct sheet *sheet, const struct diff *diff, size_t index)
{
    const struct model *model = &diff->sides[index].model;
    uint64_t duration_ns = model->to_ns - model->from_ns;
    sheet_say(sheet, "%c  %s, %s", "AB"[index], diff_path(diff, index),
              duration_text(duration_ns).text);
    sheet_object(sheet, index == SIDE_A ? "a" : "b");
    sheet_value(sheet, "path", AS_TEXT(diff_path(diff, index)));
    sheet_value(sheet, "duration_us", AS_DURATION(duration_ns));
    sheet_value(sheet, "lost", AS_COUNT(model_lost(model)));
    sheet_value(sheet, "lost_is_exact", AS_FLAG(model_lost_is_exact(model)));
    sheet_end(sheet);
}

static void put_totals(struct sheet *sheet, const struct diff *diff)
{
    static const char *const verdicts[] = {"is the same", "is within noise", "grew", "shrank"};
    sheet_gap(sheet);
    put_heading(sheet, diff->per_second ? "Total per second" : "Total");
    sheet_list(sheet, "totals");
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!diff_has(diff, measure))
            continue;
        struct totals totals = compare_totals(diff->sides, measure);
        struct change change = change_of_totals(&totals);
        const char *name = measure_name(measure);
        sheet_object(sheet, NULL);
        sheet_value(sheet, "measure", AS_TEXT(name));
        put_change(sheet, diff, measure, &change,
                   sheet_format(sheet, "%s%s %s", name,
                                diff->per_second && view_is_level(measure) ? " (at the end)" : "",
                                verdicts[change.verdict]),
                   false);
        sheet_end(sheet);
    }
    sheet_end(sheet);
}

/* Those of some functions, or of the routes, that have one verdict. */
struct list {
    const char *key;
    const series_changes *functions;
    enum verdict verdict;
};

static void put_list(struct sheet *sheet, const struct diff *diff, const struct list *list)
{
    bool inclusive = diff->inclusive || list->functions == &diff->callers;
    bool of_routes = list->functions == &diff->routes;
    const char *title = of_routes   ? "Routes whose"
                        : inclusive ? "Functions whose inclusive"
                                    : "Functions whose exclusive";
    size_t count = 0;
    sheet_list(sheet, list->key);
    VEC_FOREACH (function, list->functions) {
        if (function->change.verdict != list->verdict || count++ >= diff->job->rows)
            continue;
        if (count == 1) {
            sheet_remark(sheet, sheet_format(sheet, "%s %s %s", title, view_names[diff->view],
                                             verdict_names[list->verdict]));
            put_heading(sheet, of_routes ? "Route" : "Function");
        }
        sheet_object(sheet, NULL);
        sheet_value(sheet, "name", AS_TEXT(function->name));
        put_change(sheet, diff, diff->view, &function->change, function->name,
                   text_width(function->name) > NAME_WIDTH);
        sheet_end(sheet);
    }
    sheet_end(sheet);
    if (count > diff->job->rows)
        sheet_say(sheet, "and %zu more; see --number", count - diff->job->rows);
}

static double largest_in(const struct list *list)
{
    VEC_FOREACH (function, list->functions) {
        if (function->change.verdict == list->verdict)
            return fabs(change_growth(&function->change));
    }
    return 0;
}

static void put_noise(struct sheet *sheet, const struct diff *diff)
{
    size_t others = 0;
    VEC_FOREACH (function, &diff->functions)
        others += function->change.verdict == VERDICT_NOISE;
    size_t changed = diff->functions.count - others;
    if (sheet->object)
        put_list(sheet, diff, &(struct list){"within_noise", &diff->functions, VERDICT_NOISE});
    else if (changed + diff->callers.count == 0)
        sheet_remark(sheet, sheet_format(sheet, "No function's %s changed by more than noise.",
                                         view_names[diff->view]));
    else if (changed > 0 && others > 0)
        sheet_remark(sheet, sheet_format(sheet, "%zu more function%s by less than noise.", others,
                                         others == 1 ? " differs" : "s differ"));
}

static void put_lists(struct sheet *sheet, const struct diff *diff)
{
    struct list lists[] = {{"grew", &diff->functions, VERDICT_GREW},
                           {"shrank", &diff->functions, VERDICT_SHRANK},
                           {"grew_with_callees", &diff->callers, VERDICT_GREW},
                           {"shrank_with_callees", &diff->callers, VERDICT_SHRANK}};
    /* In the text, the list with the largest change comes first, and equal ones keep this order. */
    for (size_t left = COUNT_OF(lists); left > 0; left--) {
        size_t next = 0;
        for (size_t i = 1; !sheet->object && i < left; i++)
            next = largest_in(&lists[i]) > largest_in(&lists[next]) ? i : next;
        put_list(sheet, diff, &lists[next]);
        memmove(&lists[next], &lists[next + 1], (left - next - 1) * sizeof *lists);
    }
}

static void put_rules(struct sheet *sheet, const struct diff *diff)
{
    sheet_list(sheet, "rules");
    VEC_FOREACH (gate, &diff->job->gates) {
        sheet_object(sheet, NULL);
        sheet_value(sheet, "rule", AS_TEXT(gate->rule->text));
        sheet_value(sheet, "measure", AS_TEXT(measure_name(gate->rule->measure)));
        sheet_value(sheet, "failed", AS_FLAG(gate->failed));
        sheet_value(sheet, "culprit", AS_TEXT(gate->culprit));
        put_change(sheet, diff, gate->rule->measure, &gate->change, NULL, false);
        sheet_end(sheet);
    }
    sheet_end(sheet);
    diff_job_put_gates(sheet, diff->job, "pass");
}

void diff_put(struct sheet *sheet, const struct diff *diff)
{
    const struct warnings *warnings = &diff->job->warnings;
    put_side(sheet, diff, SIDE_A);
    put_side(sheet, diff, SIDE_B);
    sheet_value(sheet, "view", AS_TEXT(view_names[diff->view]));
    sheet_value(sheet, "per_second", AS_FLAG(diff->per_second));
    sheet_value(sheet, "inclusive", AS_FLAG(diff->inclusive));
    sheet_value(sheet, "physical", AS_FLAG(diff->physical));
    if (diff->detail_differs)
        sheet_remark(sheet,
                     "Their stacks differ in detail, so they are compared as with --physical.");
    if (diff->without_inlined)
        sheet_remark(sheet, "Inlined functions that only one of them can tell are left out.");
    put_totals(sheet, diff);
    put_list(sheet, diff, &(struct list){"routes_grew", &diff->routes, VERDICT_GREW});
    put_list(sheet, diff, &(struct list){"routes_shrank", &diff->routes, VERDICT_SHRANK});
    put_lists(sheet, diff);
    put_noise(sheet, diff);
    put_rules(sheet, diff);
    sheet_value(sheet, "warnings", AS_LINES(warnings->lines.items, warnings->lines.count));
}

char *diff_describe_gate(const struct diff *diff, const struct gate *gate,
                         const struct change *culprit)
{
    size_t measure = gate->rule->measure;
    struct buf text = {0};
    text_printf(&text, "%s: %s to %s%s, %s", gate->rule->text,
                amount_text(diff, measure, "", gate->change.a).text,
                amount_text(diff, measure, "", gate->change.b).text,
                diff->per_second && !view_is_level(measure) ? " a second" : "",
                percent_text(&gate->change).text);
    if (gate->exceeded && !gate->failed)
        buf_put_text(&text, ", which is within noise");
    if (gate->culprit)
        text_printf(
            &text, "; the most growth, %s, %sis in %s", growth_text(diff, measure, culprit).text,
            culprit->verdict == VERDICT_GREW ? "" : "which alone is within noise, ", gate->culprit);
    return buf_take_text(&text);
}
