#include "cli/report/breakdown_table.h"
#include "cli/report/report.h"

static struct cell bytes_a_second(const struct process_analysis *process, uint64_t bytes)
{
    double rate = window_rate(process->window, bytes);
    return AS_BYTES(rate < 0x1p64 ? (uint64_t)rate : UINT64_MAX);
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    const struct breakdown *all = &process->allocations.all;
    const struct breakdown *large = &process->allocations.large;
    sheet_line(sheet, "Allocated");
    sheet_figure(sheet, "bytes", "about #", AS_BYTES(all->weight));
    sheet_figure(sheet, "bytes_per_second", "# a second", bytes_a_second(process, all->weight));
    sheet_figure(sheet, "samples", "estimated from # samples", AS_COUNT(all->count));
    sheet_line(sheet, "Large objects");
    sheet_figure(sheet, "large_bytes", "# of that", AS_BYTES(large->weight));
    sheet_figure(sheet, "large_bytes_per_second", "# a second",
                 bytes_a_second(process, large->weight));

    struct breakdown_table table = {all, BREAKDOWN_OF_BYTES, .name = {"type", "Type"}};
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "types", "By type");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "methods", "By method");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "stacks", "By stack");
    table.breakdown = large;
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "large_types",
                        "Large objects by type");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "large_methods",
                        "Large objects by method");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "large_stacks",
                        "Large objects by stack");
}

const struct report alloc_report = {
    .name = "alloc",
    .help = "Allocated bytes by type, method and stack; large objects apart.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_ALLOC,
    .fill = fill,
    .events = "allocation samples",
    .profile = "alloc",
};
