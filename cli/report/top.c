#include "cli/report/top.h"

#include "cli/base/text.h"
#include "cli/report/relatives.h"
#include "cli/report/weight.h"

enum {
    FIGURES_WIDTH = 22,
    NARROWEST_NAMES = 40,
    WIDEST_PADDING = 100, /* in a pipe, a longer name moves only its own figures */
};

static const struct {
    const char *heading;
    const char *key;
} groupings[] = {
    [BY_FUNCTION] = {"Functions", "functions"},
    [BY_MODULE] = {"Modules", "modules"},
    [BY_KIND] = {"Kinds of Code", "kinds"},
};

static size_t names_width(const struct ranking *ranking, size_t rank_width, size_t line_width)
{
    size_t width = NARROWEST_NAMES;
    for (size_t i = 0; i < ranking->functions.count; i++) {
        size_t name_width = text_width(ranking->functions.items[i].name);
        if (line_width > 0 || name_width <= WIDEST_PADDING)
            width = MAX(width, name_width);
    }
    size_t others = rank_width + FIGURES_WIDTH;
    if (line_width == 0)
        return width;
    return MIN(width, MAX(line_width, others + NARROWEST_NAMES) - others);
}

/* The heading and the order of the columns are dotnet-trace's, for scripts that read them. */
static void put_table(struct sheet *sheet, const struct model *model, const struct ranking *ranking,
                      enum grouping grouping)
{
    enum view view = ranking->view;
    size_t count = ranking->functions.count;
    bool of_functions = grouping == BY_FUNCTION;
    const struct column columns[] = {
        {"name", sheet_format(sheet, "Top %zu %s%s (%s)", count, groupings[grouping].heading,
                              ranking->is_mine ? " of Your Code" : "",
                              ranking->by_inclusive ? "Inclusive" : "Exclusive")},
        {"inclusive_percent", "Inclusive"},
        {"exclusive_percent", "Exclusive"},
        {weight_key(sheet, view, "inclusive"), NULL},
        {weight_key(sheet, view, "exclusive"), NULL},
        {of_functions ? "module" : NULL, NULL},
        {of_functions ? "kind" : NULL, NULL},
    };
    int digits = snprintf(NULL, 0, "%zu", count);
    size_t rank_width = (size_t)digits + strlen(". ");
    size_t width = names_width(ranking, rank_width, sheet->width);
    sheet_table(sheet, groupings[grouping].key, NULL, columns, COUNT_OF(columns));
    sheet_widen(sheet, 0, rank_width + width);
    SCOPED(buf) ranked = {0};
    for (size_t i = 0; i < count; i++) {
        const struct ranked_function *function = &ranking->functions.items[i];
        buf_clear(&ranked);
        buf_printf(&ranked, "%*zu. ", digits, i + 1);
        text_put_within(&ranked, function->name, sheet->width ? width : 0);
        sheet_row(
            sheet,
            (struct cell[]){
                shown_as(buf_text(&ranked), AS_STRING(function->name)),
                AS_SHARE(ranking_percent(ranking, function->inclusive)),
                AS_SHARE(ranking_percent(ranking, function->exclusive)),
                AS_COUNT(view_output_weight(view, function->inclusive)),
                AS_COUNT(view_output_weight(view, function->exclusive)),
                AS_STRING(of_functions ? model_function_module(model, function->id) : NULL),
                AS_TEXT(of_functions ? code_kind_names[model_function_kind(model, function->id)]
                                     : NULL)});
    }
    sheet_end_table(sheet, 0);
}

/* In a service, the inclusive top is the pipeline that every request passes. */
static bool misses_own_code(const struct model *model, const struct ranking *ranking)
{
    VEC_FOREACH (function, &ranking->functions) {
        if (model_function_kind(model, function->id) == CODE_USER)
            return false;
    }
    SCOPED(ranking) mine = {0};
    ranking_init_mine(&mine, model, ranking->view, true, 1, BY_FUNCTION);
    return mine.functions.count > 0;
}

void top_put(struct sheet *sheet, const struct model *model, const struct report_options *options)
{
    enum view view = options->view;
    SCOPED(ranking) ranking = {0};
    (options->mine ? ranking_init_mine : ranking_init)(&ranking, model, view, options->inclusive,
                                                       sheet->rows, options->grouping);
    sheet_value(sheet, "view", AS_TEXT(view_names[view]));
    sheet_value(sheet, "sorted_by", AS_TEXT(options->inclusive ? "inclusive" : "exclusive"));
    put_table(sheet, model, &ranking, options->grouping);
    struct cell total = weight_cell(sheet, view, ranking.total);
    sheet_value(sheet, weight_key(sheet, view, "total"), total);
    if (ranking.total == 0)
        sheet_say(sheet, "View %s: the trace has no samples.", view_names[view]);
    else
        sheet_say(sheet, "View %s: 100%% is %s %s%s.", view_names[view], total.shown,
                  view_infos[view].unit == UNIT_COUNT ? "" : "of ", view_infos[view].meaning);
    if (options->mine) {
        sheet_value(sheet, weight_key(sheet, view, "outside"),
                    weight_cell(sheet, view, ranking.outside));
        if (ranking.outside > 0)
            sheet_say(sheet, "%.2f%% has none of your code on its stack%s.",
                      ranking_percent(&ranking, ranking.outside),
                      ranking.functions.count ? "" : "; --my-code says which modules are yours");
    }
    if (options->inclusive && options->grouping == BY_FUNCTION && misses_own_code(model, &ranking))
        sheet_say(sheet, "None of these is your own code, which topN --mine --inclusive ranks.");
    if (ranking.total > 0 && view == VIEW_WALL && model->parked_ns > 0)
        sheet_say(sheet, "Threads that waited for work are left out; --idle shows them.");
}

static bool write_top(struct sheet *sheet, struct report_request *request, struct error *error)
{
    if (!report_load(request, NULL, error))
        return false;
    if (request->options.callers_of || request->options.callees_of)
        return relatives_put(sheet, &request->model, &request->options, error);
    top_put(sheet, &request->model, &request->options);
    return true;
}

const struct report top_report = {
    .name = "topN",
    .help = "The heaviest functions, modules or kinds of code; callers and callees.",
    .flags = TAKES_VIEW | TAKES_NUMBER | TAKES_INCLUSIVE | TAKES_GROUPS,
    .usual_rows = 5, /* as in dotnet-trace */
    .write = write_top,
};
