#include "cli/report/relatives.h"

#include <math.h>

#include "cli/report/weight.h"

enum {
    CANDIDATES_SHOWN = 5,
    PERCENT_WIDTH = 8,
    WEIGHT_WIDTH = 10,
    NARROWEST_NAMES = 40,
};

enum match {
    MATCH_NONE,
    MATCH_ANYWHERE,
    MATCH_LAST_PARTS,
    MATCH_WHOLE,
};

struct relative {
    const char *name;
    uint64_t weight;
    size_t last_stack; /* 1 + the last that was added */
};

struct relatives {
    struct ranked_function method;
    VEC(struct relative) all;
};

static enum match match_of(const char *name, const char *text)
{
    size_t size = strlen(text);
    size_t before = strlen(name) - MIN(strlen(name), size);
    if (strcmp(name + before, text) == 0 && (before == 0 || strchr("!.:", name[before - 1])))
        return before == 0 ? MATCH_WHOLE : MATCH_LAST_PARTS;
    return strcasestr(name, text) ? MATCH_ANYWHERE : MATCH_NONE;
}

bool relatives_find(const struct model *model, enum view view, const char *text,
                    struct ranked_function *method, struct error *error)
{
    SCOPED(ranking) ranking = {0};
    ranking_init(&ranking, model, view, true, SIZE_MAX, BY_FUNCTION);
    enum match best = MATCH_NONE;
    size_t count = 0;
    SCOPED(buf) names = {0};
    VEC_FOREACH (function, &ranking.functions) {
        enum match match = match_of(function->name, text);
        if (match > best) {
            best = match;
            count = 0;
            *method = *function;
            buf_clear(&names);
        }
        if (match == best && match != MATCH_NONE && count++ < CANDIDATES_SHOWN)
            buf_printf(&names, "%s%.120s", count > 1 ? ", " : "", function->name);
    }
    if (count == 0)
        error_set(error, "no function of the %s view has \"%s\" in its name", view_names[view],
                  text);
    if (count > 1)
        error_set(error, "\"%s\" fits %zu functions, so give more of the name: %s%s", text, count,
                  buf_text(&names), count > CANDIDATES_SHOWN ? ", ..." : "");
    return count == 1;
}

static int compare_relatives(const void *left, const void *right)
{
    const struct relative *a = left;
    const struct relative *b = right;
    return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : strcmp(a->name, b->name);
}

/* A neighbour counts once in a stack, and a recursive call is no neighbour. */
static void add_up(struct relatives *relatives, const struct model *model,
                   const struct report_options *options)
{
    size_t nobody = model->functions.count;
    for (size_t i = 0; i <= nobody; i++) {
        const char *end = options->callers_of ? "[no caller]" : "[self]";
        VEC_PUSH(&relatives->all,
                 (struct relative){.name = i < nobody ? model_function_name(model, i) : end});
    }
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        size_t depth;
        const uint32_t *frames = model_stack(model, stack, &depth);
        for (size_t i = 0; i < depth; i++) {
            size_t beside = options->callers_of ? i - 1 : i + 1;
            size_t id = beside < depth ? frames[beside] : nobody;
            struct relative *relative = &relatives->all.items[id];
            if (frames[i] != relatives->method.id || id == frames[i] ||
                relative->last_stack == stack + 1)
                continue;
            relative->last_stack = stack + 1;
            add_saturating(&relative->weight, model->stacks.weights.items[stack].of[options->view]);
        }
    }
    qsort(relatives->all.items, relatives->all.count, sizeof(struct relative), compare_relatives);
}

static double rounded_percent(uint64_t part, uint64_t whole)
{
    return round(10000 * (double)part / (double)whole) / 100;
}

static void put_relatives(struct sheet *sheet, const struct relatives *relatives, enum view view,
                          const char *key)
{
    const struct column columns[] = {
        {"name", NULL}, {"percent", ""}, {weight_key(sheet, view, "weight"), ""}, {NULL, ""}};
    sheet_table(sheet, key, NULL, columns, COUNT_OF(columns));
    sheet_widen(sheet, 1, PERCENT_WIDTH);
    sheet_widen(sheet, 2, WEIGHT_WIDTH);
    sheet_widen(sheet, 3, NARROWEST_NAMES);
    for (size_t i = 0; i < sheet_rows_wanted(sheet, relatives->all.count); i++) {
        const struct relative *relative = &relatives->all.items[i];
        if (relative->weight > 0)
            sheet_row(sheet,
                      (struct cell[]){
                          AS_STRING(relative->name),
                          AS_SHARE(rounded_percent(relative->weight, relatives->method.inclusive)),
                          weight_cell(sheet, view, relative->weight), AS_STRING(relative->name)});
    }
    sheet_end_table(sheet, 0);
}

void relatives_put_totals(struct sheet *sheet, const struct model *model, enum view view,
                          const struct ranked_function *method)
{
    uint64_t total = model_total(model, view);
    struct cell inclusive = weight_cell(sheet, view, method->inclusive);
    sheet_value(sheet, weight_key(sheet, view, "inclusive"), inclusive);
    sheet_value(sheet, weight_key(sheet, view, "exclusive"),
                weight_cell(sheet, view, method->exclusive));
    sheet_value(sheet, weight_key(sheet, view, "total"), weight_cell(sheet, view, total));
    sheet_say(sheet, "View %s: 100%% is this function's %s, which is %.2f%% of all.",
              view_names[view], inclusive.shown, rounded_percent(method->inclusive, total));
}

bool relatives_put(struct sheet *sheet, const struct model *model,
                   const struct report_options *options, struct error *error)
{
    enum view view = options->view;
    struct relatives relatives = {0};
    const char *text = options->callers_of ? options->callers_of : options->callees_of;
    if (!relatives_find(model, view, text, &relatives.method, error))
        return false;
    add_up(&relatives, model, options);
    const struct ranked_function *method = &relatives.method;
    sheet_value(sheet, "view", AS_TEXT(view_names[view]));
    sheet_value(sheet, "function", AS_STRING(method->name));
    sheet_say(sheet, "%s of %s", options->callers_of ? "Callers" : "Callees", method->name);
    put_relatives(sheet, &relatives, view, options->callers_of ? "callers" : "callees");
    relatives_put_totals(sheet, model, view, method);
    VEC_RELEASE(&relatives.all);
    return true;
}
