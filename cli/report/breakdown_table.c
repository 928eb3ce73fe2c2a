#include "cli/report/breakdown_table.h"

/* A stack takes several lines of text. */
#define ROWS_TO_A_STACK 3

struct line {
    struct column columns[SHEET_COLUMNS];
    struct cell cells[SHEET_COLUMNS];
    size_t count;
};

static void add(struct line *line, struct column column, struct cell cell)
{
    line->columns[line->count] = column;
    line->cells[line->count++] = cell;
}

static void add_figures(struct line *line, const struct breakdown_table *table,
                        const struct breakdown_row *row)
{
    if (table->unit == BREAKDOWN_OF_BYTES)
        add(line, (struct column){"bytes", "Bytes"}, AS_BYTES(row->weight));
    else if (table->unit == BREAKDOWN_OF_EVENTS)
        add(line, (struct column){"count", "Count"}, AS_COUNT(row->count));
    else
        add(line, (struct column){"time_us", "Time"}, AS_DURATION(row->weight));
    add(line, (struct column){"percent", "Share"},
        AS_PERCENT(percent_of(row->weight, table->breakdown->weight)));
    if (table->unit == BREAKDOWN_OF_BYTES)
        add(line, (struct column){"samples", "Samples"}, AS_COUNT(row->count));
    if (table->unit == BREAKDOWN_OF_EVENTS)
        add(line, (struct column){"per_second", "Per second"},
            AS_RATE(window_rate(table->window, row->count)));
    if (table->unit == BREAKDOWN_OF_WAITS) {
        add(line, (struct column){"count", "Count"}, AS_COUNT(row->count));
        add(line, (struct column){"longest_us", "Longest"}, AS_DURATION(row->largest));
    }
}

static void make_line(struct line *line, const struct model *model,
                      const struct breakdown_table *table, enum breakdown_key by,
                      const struct breakdown_row *row)
{
    line->count = 0;
    add_figures(line, table, row);
    if (by == BREAKDOWN_BY_METHOD) {
        add(line, (struct column){"method", "Method"},
            AS_TEXT(row->count ? stack_blamed_name(model, row->stack) : NULL));
        return;
    }
    struct column name = table->name;
    if (by == BREAKDOWN_BY_STACK)
        name.heading = "Mostly";
    if (name.key)
        add(line, name, AS_TEXT(row->count ? breakdown_name(table->breakdown, row) : NULL));
    if (by == BREAKDOWN_BY_DETAIL)
        add(line, table->detail,
            AS_TEXT(row->count ? breakdown_detail(table->breakdown, row) : NULL));
    if (by == BREAKDOWN_BY_STACK)
        add(line, (struct column){"stack", NULL}, AS_STACK(row->stack));
}

void breakdown_table_put(struct sheet *sheet, const struct breakdown_table *table,
                         enum breakdown_key by, const char *key, const char *title)
{
    struct breakdown_groups groups;
    sheet->out->failed |= !breakdown_group(table->breakdown, sheet->model, by, &groups);
    size_t count = sheet_rows_wanted(sheet, groups.rows.count);
    if (by == BREAKDOWN_BY_STACK && !sheet->object && !sheet->options->list)
        count = MIN(count, MAX(1, sheet->options->function_count / ROWS_TO_A_STACK));

    struct line line;
    make_line(&line, sheet->model, table, by, &(struct breakdown_row){0});
    sheet_table(sheet, key, title, line.columns, line.count);
    for (size_t i = 0; i < count; i++) {
        make_line(&line, sheet->model, table, by, &groups.rows.items[i]);
        sheet_row(sheet, line.cells);
    }
    sheet_end_table(sheet, groups.rows.count);
    VEC_RELEASE(&groups.rows);
}
