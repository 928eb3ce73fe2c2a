#include "cli/report/report.h"

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    static const struct column columns[] = {
        {"cpu_us", "CPU time"}, {"percent", "Share"}, {"key", "Key"}, {"value", "Value"}};
    const struct breakdown *labelled = &process->labelled;
    sheet_line(sheet, "CPU time");
    sheet_figure(sheet, "cpu_us", "#, with labels or without",
                 AS_DURATION(process->cpu.all.weight));

    struct breakdown_groups groups;
    breakdown_group(labelled, model, BREAKDOWN_BY_DETAIL, &groups);
    sheet_table(sheet, "labels", "By label", columns, COUNT_OF(columns));
    for (size_t i = 0; i < sheet_rows_wanted(sheet, groups.rows.count); i++) {
        const struct breakdown_row *row = &groups.rows.items[i];
        sheet_row(sheet,
                  (struct cell[]){AS_DURATION(row->weight),
                                  AS_PERCENT(percent_of(row->weight, process->cpu.all.weight)),
                                  AS_TEXT(breakdown_name(labelled, row)),
                                  AS_TEXT(breakdown_detail(labelled, row))});
    }
    sheet_end_table(sheet, groups.rows.count);
    VEC_RELEASE(&groups.rows);
}

const struct report labels_report = {
    .name = "labels",
    .help = "CPU time by the labels that the program set.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_LABELS,
    .fill = fill,
    .events = "labels; a program sets them through selftrace.h",
};
