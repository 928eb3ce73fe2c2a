#include "cli/report/breakdown_table.h"
#include "cli/report/report.h"

static void put_holders(struct sheet *sheet, const struct model *model,
                        const struct process_analysis *process)
{
    static const struct column columns[] = {
        {"time_us", "Time"}, {"percent", "Share"}, {"count", "Count"},
        {"lock", "Lock"},    {"thread", "Thread"}, {"thread_name", "Name"},
    };
    const struct breakdown *locks = &process->locks.ended;
    struct breakdown_groups groups;
    breakdown_group(locks, model, BREAKDOWN_BY_DETAIL, &groups);
    sheet_table(sheet, "holders", "By the thread that held the lock", columns, COUNT_OF(columns));
    for (size_t i = 0; i < sheet_rows_wanted(sheet, groups.rows.count); i++) {
        const struct breakdown_row *row = &groups.rows.items[i];
        uint64_t thread = strtoull(breakdown_detail(locks, row), NULL, 10);
        sheet_row(sheet, (struct cell[]){AS_DURATION(row->weight),
                                         AS_PERCENT(percent_of(row->weight, locks->weight)),
                                         AS_COUNT(row->count), AS_TEXT(breakdown_name(locks, row)),
                                         known_if(thread != 0, AS_COUNT(thread)),
                                         AS_TEXT(process_thread_name(process->process, thread))});
    }
    sheet_end_table(sheet, groups.rows.count);
    VEC_RELEASE(&groups.rows);
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    const struct breakdown *locks = &process->locks.ended;
    sheet_line(sheet, "Waits");
    sheet_figure(sheet, "count", "#", AS_COUNT(locks->count));
    sheet_figure(sheet, "per_second", "# a second",
                 AS_RATE(window_rate(process->window, locks->count)));
    sheet_figure(sheet, "unfinished",
                 process->locks.still_waiting ? "and # with no recorded end" : NULL,
                 AS_COUNT(process->locks.still_waiting));
    sheet_line(sheet, "Time waited");
    sheet_figure(sheet, "time_us", "#", AS_DURATION(locks->weight));
    sheet_figure(sheet, "longest_us", "longest #",
                 known_if(locks->count > 0, AS_DURATION(locks->largest)));

    const struct breakdown_table table = {locks, BREAKDOWN_OF_WAITS, .name = {"lock", "Lock"},
                                          .types = &process->locks.types};
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "locks", "By lock");
    put_holders(sheet, model, process);
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "methods", "By method");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "stacks", "By stack");
}

const struct report contention_report = {
    .name = "contention",
    .help = "Waits for locks by lock, holder, method and stack.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_CONTENTION,
    .fill = fill,
    .events = "waits for locks",
    .profile = "contention",
};
