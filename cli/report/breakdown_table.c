#include "cli/report/breakdown_table.h"

/* A stack takes several lines of text. */
#define ROWS_TO_A_STACK 3
#define FRAMES_AT_THE_TOP 2
#define CALLERS_SHOWN 3

struct line {
    struct column columns[SHEET_COLUMNS];
    struct cell cells[SHEET_COLUMNS];
    size_t count;
    VEC(const char *) frames;
    VEC(const char *) kinds; /* of those, for JSON */
    VEC(char *) marked;
};

static void add(struct line *line, struct column column, struct cell cell)
{
    line->columns[line->count] = column;
    line->cells[line->count++] = cell;
}

static void add_figures(struct line *line, const struct breakdown_table *table,
                        const struct breakdown_row *row)
{
    if (table->unit == BREAKDOWN_OF_BYTES || table->unit == BREAKDOWN_OF_SUMS)
        add(line, (struct column){"bytes", "Bytes"}, AS_BYTES(row->weight));
    else if (table->unit == BREAKDOWN_OF_EVENTS)
        add(line, (struct column){"count", "Count"}, AS_COUNT(row->weight));
    else
        add(line, (struct column){"time_us", "Time"}, AS_DURATION(row->weight));
    add(line, (struct column){"percent", "Share"},
        AS_PERCENT(percent_of(row->weight, table->breakdown->weight)));
    if (table->unit == BREAKDOWN_OF_BYTES)
        add(line, (struct column){"samples", "Samples"}, AS_COUNT(row->count));
    if (table->unit == BREAKDOWN_OF_EVENTS)
        add(line, (struct column){"per_second", "Per second"},
            AS_RATE(window_rate(table->window, row->weight)));
    if (table->unit == BREAKDOWN_OF_WAITS) {
        add(line, (struct column){"count", "Count"}, AS_COUNT(row->count));
        add(line, (struct column){"longest_us", "Longest"}, AS_DURATION(row->largest));
    }
}

static struct cell path_of(struct line *line, const struct model *model, uint32_t stack)
{
    SCOPED_MEMORY function_ids path = {0};
    stack_path(model, stack, &path);
    line->frames.count = 0;
    VEC_FOREACH (function, &path)
        VEC_PUSH(&line->frames, model_function_name(model, *function));
    return known_if(path.count > 0, AS_LINES(line->frames.items, line->frames.count));
}

/* JSON has the name alone, and the kind beside it. */
static const char *frame_text(struct line *line, const struct model *model,
                              struct location location, bool for_json)
{
    const char *name = model_function_name(model, location.function);
    VEC_PUSH(&line->kinds, frame_kind_names[location.kind]);
    if (for_json || location.kind != FRAME_INLINED)
        return name;
    struct buf text = {0};
    buf_printf(&text, "%s" INLINED_MARK, name);
    VEC_PUSH(&line->marked, buf_take_text(&text));
    return line->marked.items[line->marked.count - 1];
}

/*
 * Innermost first. Unless `whole`, only a few, but always the one to blame. Of its callers the
 * user's are preferred, since dozens of a framework's may lie between.
 */
static struct cell frames_of(struct line *line, const struct model *model, uint32_t stack,
                             bool whole)
{
    if (stack == STACK_NONE)
        return AS_UNKNOWN;
    size_t depth;
    const uint32_t *functions = model_stack(model, stack, &depth);
    uint32_t blamed = model_stack_blame(model, stack);
    size_t blamed_at = 0;
    while (blamed_at + 1 < depth && functions[depth - 1 - blamed_at] != blamed)
        blamed_at++;
    size_t users = 0; /* among the callers that are still to come */
    for (size_t i = blamed_at + 1; i < depth; i++)
        users += model_function_kind(model, functions[depth - 1 - i]) == CODE_USER;
    line->frames.count = line->kinds.count = 0;
    bool was_shown = true;
    for (size_t i = 0, callers = 0; i < depth && (whole || callers < CALLERS_SHOWN); i++) {
        struct location at = stack_table_location(&model->stacks, stack, depth - 1 - i);
        bool is_users = i > blamed_at && model_function_kind(model, at.function) == CODE_USER;
        bool is_shown = whole || (i > blamed_at ? is_users || users == 0
                                                : i < FRAMES_AT_THE_TOP || i + 1 >= blamed_at);
        const char *text = is_shown ? frame_text(line, model, at, whole) : "...";
        if (is_shown || was_shown)
            VEC_PUSH(&line->frames, text);
        was_shown = is_shown;
        users -= is_users;
        callers += is_shown && i > blamed_at;
    }
    return AS_LINES(line->frames.items, line->frames.count);
}

static void make_line(struct line *line, const struct sheet *sheet, const struct model *model,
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
    if (by == BREAKDOWN_BY_PATH) {
        add(line, (struct column){"stack", NULL},
            path_of(line, model, row->count ? row->stack : STACK_NONE));
        return;
    }
    struct column name = table->name;
    if (by == BREAKDOWN_BY_STACK)
        name.heading = "Mostly";
    if (name.key)
        add(line, name, AS_TEXT(row->count ? breakdown_name(table->breakdown, row) : NULL));
    if (table->types) {
        const char *key = row->count ? breakdown_name(table->breakdown, row) : "";
        const struct map_entry *type = map_find(table->types, key, strlen(key));
        add(line, (struct column){"type", table->types->count > 0 ? "Type" : NULL},
            AS_TEXT(type ? type->pointer : NULL));
    }
    if (by == BREAKDOWN_BY_DETAIL)
        add(line, table->detail,
            AS_TEXT(row->count ? breakdown_detail(table->breakdown, row) : NULL));
    if (by != BREAKDOWN_BY_STACK)
        return;
    uint32_t stack = row->count ? row->stack : STACK_NONE;
    add(line, (struct column){"stack", NULL}, frames_of(line, model, stack, sheet->object));
    if (sheet->object)
        add(line, (struct column){"frame_kinds", NULL},
            known_if(stack != STACK_NONE, AS_LINES(line->kinds.items, line->kinds.count)));
}

void breakdown_table_put(struct sheet *sheet, const struct model *model,
                         const struct breakdown_table *table, enum breakdown_key by,
                         const char *key, const char *title)
{
    struct breakdown_groups groups;
    breakdown_group(table->breakdown, model, by, &groups);
    size_t count = sheet_rows_wanted(sheet, groups.rows.count);
    if ((by == BREAKDOWN_BY_STACK || by == BREAKDOWN_BY_PATH) && !sheet->object)
        count = MIN(count, MAX(1, sheet->rows / ROWS_TO_A_STACK));

    struct line line = {0};
    make_line(&line, sheet, model, table, by, &(struct breakdown_row){0});
    sheet_table(sheet, key, title, line.columns, line.count);
    for (size_t i = 0; i < count; i++) {
        make_line(&line, sheet, model, table, by, &groups.rows.items[i]);
        sheet_row(sheet, line.cells);
    }
    sheet_end_table(sheet, groups.rows.count);
    VEC_FOREACH (text, &line.marked)
        free(*text);
    VEC_RELEASE(&line.marked);
    VEC_RELEASE(&line.kinds);
    VEC_RELEASE(&line.frames);
    VEC_RELEASE(&groups.rows);
}
