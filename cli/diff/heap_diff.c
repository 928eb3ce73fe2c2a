#include "cli/diff/heap_diff.h"

#include <inttypes.h>

#include "cli/base/text.h"
#include "cli/diff/heap_growth.h"
#include "cli/dump/graph.h"
#include "cli/heap/report.h"
#include "cli/heap/short_name.h"
#include "lib/base/bytes.h"

#define LEAKS_IN_TEXT 3

struct heaps {
    struct sheet *sheet;
    struct diff_job *job;
    const struct heap_census *sides;
    struct heap_growth growth;
};

static void put_side(const struct heaps *heaps, size_t side)
{
    struct sheet *sheet = heaps->sheet;
    sheet_object(sheet, side == SIDE_A ? "a" : "b");
    sheet_line(sheet, side == SIDE_A ? "Heap A" : "Heap B");
    sheet_figure(sheet, "bytes", "#", AS_BYTES(heaps->sides[side].total.bytes));
    sheet_figure(sheet, "count", "# objects", AS_COUNT(heaps->sides[side].total.count));
    sheet_figure(sheet, "path", "in #", AS_TEXT(heaps->job->paths[side]));
    sheet_end(sheet);
}

static void put_types(const struct heaps *heaps, const series_changes *types, enum verdict verdict)
{
    bool grew = verdict == VERDICT_GREW;
    const struct column columns[] = {
        {NULL, grew ? "Gain" : "Loss"}, {"a_bytes", "A"}, {"b_bytes", "B"}, {"a_count", "Count A"},
        {"b_count", "Count B"},         {"name", "Type"}, {"module", NULL}};
    sheet_table(heaps->sheet, verdict_names[verdict],
                grew ? "Types that grew" : "Types that shrank", columns, COUNT_OF(columns));
    size_t count = 0;
    VEC_FOREACH (type, types) {
        if (type->change.verdict != verdict || count++ >= heaps->job->rows)
            continue;
        const struct paired_series *series = &heaps->growth.kinds.series.items[type->index];
        const struct heap_kind *kind = series->origin;
        const double *counts = series->figures[HEAP_MEASURE_COUNT].weight;
        uint64_t a = (uint64_t)type->change.a, b = (uint64_t)type->change.b;
        sheet_row(heaps->sheet, (struct cell[]){AS_BYTES(grew ? b - a : a - b), AS_BYTES(a),
                                                AS_BYTES(b), AS_COUNT((uint64_t)counts[SIDE_A]),
                                                AS_COUNT((uint64_t)counts[SIDE_B]),
                                                AS_TEXT(kind->name), AS_TEXT(kind->module)});
    }
    sheet_end_table(heaps->sheet, count);
}

/* "Invoice, held by [static var Unpaid]" */
static const char *suspect_of(const struct heaps *heaps, const struct heap_leak *leak)
{
    const struct heap_census *later = &heaps->sides[SIDE_B];
    return sheet_format(heaps->sheet, "%s, held by %s%s", heap_path_name(later, leak->path),
                        heap_path_name(later, leak->holder),
                        leak->is_shared ? " among others" : "");
}

static void put_leak(const struct heaps *heaps, const struct heap_leak *leak)
{
    struct sheet *sheet = heaps->sheet;
    const struct heap_census *later = &heaps->sides[SIDE_B];
    sheet_object(sheet, NULL);
    heap_path_put_name(sheet, "name", later, leak->path);
    heap_path_put_name(sheet, "holder", later, leak->holder);
    sheet_value(sheet, "shared", AS_FLAG(leak->is_shared));
    heap_path_put_name(sheet, "root", later, heap_path_root(later, leak->path));
    sheet_value(sheet, "a_count", AS_COUNT(leak->counts[SIDE_A]));
    sheet_value(sheet, "b_count", AS_COUNT(leak->counts[SIDE_B]));
    sheet_value(sheet, "change_bytes", AS_BYTES(leak->growth_bytes));

    const char *gain = "while as much else was freed";
    if (leak->growth_bytes > 0)
        gain =
            sheet_format(sheet, "and %s%s more with what they hold",
                         leak->is_offset ? "at least " : "", bytes_text(leak->growth_bytes).text);
    sheet_gap(sheet);
    sheet_say(sheet, "Suspected leak: %s", suspect_of(heaps, leak));
    sheet_say(sheet, "From %" PRIu64 " to %" PRIu64 " objects, %s", leak->counts[SIDE_A],
              leak->counts[SIDE_B], gain);
    heap_path_put(sheet, later, leak->path);
    sheet_end(sheet);
}

static void put_leaks(const struct heaps *heaps)
{
    size_t count = MIN(heaps->growth.leaks.count, heaps->job->rows);
    if (count == 0)
        sheet_remark(heaps->sheet, "No leak: nothing grew by 10 kB under one holder.");
    sheet_list(heaps->sheet, "leaks");
    for (size_t i = 0; i < count && (i < LEAKS_IN_TEXT || heaps->sheet->object); i++)
        put_leak(heaps, &heaps->growth.leaks.items[i]);
    sheet_end(heaps->sheet);
}

/* Of the types that `name` chooses. */
static struct heap_amount sum_types(const struct heap_census *sides, size_t side, const char *name)
{
    bool exact = heap_census_has(&sides[SIDE_A], name) || heap_census_has(&sides[SIDE_B], name);
    struct heap_amount sum = {0};
    VEC_FOREACH (kind, &sides[side].kinds) {
        if (heap_kind_is_chosen(kind, name, exact))
            heap_amount_add(&sum, kind->own);
    }
    return sum;
}

static bool put_rule(const struct heaps *heaps, const struct rule *rule, struct error *error)
{
    struct heap_amount a = sum_types(heaps->sides, SIDE_A, rule->name);
    struct heap_amount b = sum_types(heaps->sides, SIDE_B, rule->name);
    bool counts = rule->measure == HEAP_MEASURE_COUNT;
    struct cell from = counts ? AS_COUNT(a.count) : AS_BYTES(a.bytes);
    struct cell to = counts ? AS_COUNT(b.count) : AS_BYTES(b.bytes);
    if (rule->name && from.number + to.number == 0)
        return error_set(error, "neither snapshot has an object of such a type");
    struct gate gate =
        rule_judge(rule, (struct change){.a = (double)from.number, .b = (double)to.number});

    struct buf text = {0};
    text_printf(&text, "%s: ", rule->text);
    cell_put(&text, from);
    buf_put_text(&text, " to ");
    cell_put(&text, to);
    if (gate.failed && !rule->name && heaps->growth.leaks.count > 0)
        text_printf(&text, "; the most growth is in %s",
                    suspect_of(heaps, &heaps->growth.leaks.items[0]));
    gate.text = buf_take_text(&text);
    VEC_PUSH(&heaps->job->gates, gate);

    struct sheet *sheet = heaps->sheet;
    sheet_object(sheet, NULL);
    sheet_value(sheet, "rule", AS_TEXT(rule->text));
    sheet_value(sheet, "failed", AS_FLAG(gate.failed));
    sheet_value(sheet, "a_bytes", AS_BYTES(a.bytes));
    sheet_value(sheet, "b_bytes", AS_BYTES(b.bytes));
    sheet_value(sheet, "a_count", AS_COUNT(a.count));
    sheet_value(sheet, "b_count", AS_COUNT(b.count));
    sheet_end(sheet);
    return true;
}

bool heap_diff_put(struct sheet *sheet, struct diff_job *job,
                   const struct heap_census sides[SIDE_COUNT], struct error *error)
{
    struct heaps heaps = {sheet, job, sides, heap_growth_find(sides)};
    series_changes types =
        comparison_rank(&heaps.growth.kinds, HEAP_MEASURE_BYTES, RANK_BY_DIFFERENCE);
    put_side(&heaps, SIDE_A);
    put_side(&heaps, SIDE_B);
    put_types(&heaps, &types, VERDICT_GREW);
    put_types(&heaps, &types, VERDICT_SHRANK);
    put_leaks(&heaps);
    bool ok = true;
    sheet_list(sheet, "rules");
    for (size_t i = 0; ok && i < job->rules.count; i++)
        ok = put_rule(&heaps, &job->rules.items[i], error) ||
             rule_blame(&job->rules.items[i], error);
    sheet_end(sheet);
    diff_job_put_gates(sheet, job, "pass");
    sheet_value(sheet, "warnings", AS_LINES(job->warnings.lines.items, job->warnings.lines.count));
    VEC_RELEASE(&types);
    heap_growth_release(&heaps.growth);
    return ok;
}

bool heap_diff(struct sheet *sheet, struct diff_job *job, struct error *error)
{
    struct heap_census sides[SIDE_COUNT] = {0};
    bool ok = true;
    for (size_t side = 0; ok && side < SIDE_COUNT; side++) {
        SCOPED(heap_graph) graph = {0};
        ok = dump_graph_load(&graph, job->paths[side], job->dac, &job->warnings, error) &&
             heap_census_take(&sides[side], &graph, side == SIDE_B, error);
    }
    heap_names_align(&sides[SIDE_A], &sides[SIDE_B]);
    ok = ok && heap_diff_put(sheet, job, sides, error);
    heap_census_release(&sides[SIDE_A]);
    heap_census_release(&sides[SIDE_B]);
    return ok;
}
