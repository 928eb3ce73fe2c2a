#include "cli/report/own_code.h"

#include "cli/model/activity.h"
#include "cli/model/ranking.h"
#include "cli/report/weight.h"
#include "lib/base/order.h"

#define PARTS_SHOWN 4
/* The text leaves out what is a smaller share of the view than these. */
#define LEAST_METHOD_PERCENT 1.0
#define LEAST_PART_PERCENT 0.5
#define ITSELF "itself"

static const struct {
    const char *key;
    const char *words;
} activities[ACTIVITY_COUNT] = {
    {"own_code", "own code"},
    {"packages", "packages"},
    {"framework", "framework"},
    {"gc", "GC"},
    {"jit", "JIT"},
    {"exceptions", "exceptions"},
    {"spinning", "spinning"},
    {"runtime", "runtime"},
    {"native", "native code"},
    {"unsampled", "unsampled"},
};

static const char *const stub_words[SELFTRACE_STUB_COUNT] = {
    [SELFTRACE_STUB_ENTRY] = "method entry stubs",
    [SELFTRACE_STUB_INTERFACE] = "interface dispatch",
    [SELFTRACE_STUB_VIRTUAL] = "virtual dispatch",
    [SELFTRACE_STUB_JUMP] = "jump stubs",
    [SELFTRACE_STUB_IMPORT] = "import thunks"};

struct part {
    const char *name; /* the model's, or a constant */
    uint64_t weight;
};

typedef VEC(struct part) parts;

/* "List<T>.Sort" of "System.Collections.Generic.List<T>.Sort(int)". */
static const char *without_namespace(const char *name)
{
    const char *last = name, *before = name;
    int nesting = 0;
    for (const char *at = name; *at && *at != '('; at++) {
        nesting += (*at == '<') - (*at == '>');
        if (*at == '.' && nesting == 0 && at != last) {
            before = last;
            last = at + 1;
        }
    }
    return before;
}

/*
 * What a stack does above the user's frame at `own`, or -1: the runtime's work, else the innermost
 * package, else the framework's method or the library that the user's code calls.
 */
static const char *part_of(const struct model *model, size_t stack, ptrdiff_t own)
{
    enum activity activity = activity_of(model, stack);
    size_t depth;
    const uint32_t *frames = model_stack(model, stack, &depth);
    if (activity == ACTIVITY_OWN) {
        const char *stub = stub_words[stack_table_location(&model->stacks, stack, depth - 1).stub];
        return stub ? stub : ITSELF;
    }
    if (activity > ACTIVITY_FRAMEWORK && activity != ACTIVITY_NATIVE)
        return activities[activity].words;
    const char *found = activities[activity].words;
    for (ptrdiff_t i = (ptrdiff_t)depth - 1; i > own; i--) {
        const struct function *function = &model->function_facts.items[frames[i]];
        const char *module = model_function_module(model, frames[i]);
        if (function->kind == CODE_PACKAGE)
            return module;
        if (own < 0 && model_function_is_pipeline(model, frames[i]))
            return "ASP.NET Core";
        if (own >= 0 && function->origin == ORIGIN_NATIVE)
            found = module;
        else if (own >= 0 && function->origin == ORIGIN_MANAGED && !function->plumbing)
            found = without_namespace(model_function_short_name(model, frames[i]));
    }
    return found;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : strcmp(a->name, b->name);
}

static void add_part(parts *all, const char *name, uint64_t weight)
{
    VEC_FOREACH (part, all) {
        if (strcmp(part->name, name) == 0) {
            add_saturating(&part->weight, weight);
            return;
        }
    }
    VEC_PUSH(all, (struct part){name, weight});
}

/*
 * `beneath` has a list for each ranked method, one for the stacks without the user's code, and one
 * for the user's other methods, which goes by their modules.
 */
static void find_parts(parts *beneath, const struct model *model, const struct ranking *ranking)
{
    SCOPED(map) rows = {0};
    for (size_t i = 0; i < ranking->functions.count; i++)
        map_add_u64(&rows, ranking->functions.items[i].id, NULL);
    map_add_u64(&rows, FUNCTION_NONE, NULL);
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        uint64_t weight = model->stacks.weights.items[stack].of[ranking->view];
        size_t depth;
        const uint32_t *frames = model_stack(model, stack, &depth);
        ptrdiff_t own = weight > 0 ? ranking_own_frame(model, frames, depth) : -1;
        const struct map_entry *row = map_find_u64(&rows, own < 0 ? FUNCTION_NONE : frames[own]);
        if (row && weight > 0)
            add_part(&beneath[map_index(&rows, row)], part_of(model, stack, own), weight);
        else if (!row)
            add_part(&beneath[rows.count], model_function_module(model, frames[own]), weight);
    }
    for (size_t i = 0; i <= rows.count; i++)
        VEC_SORT(&beneath[i], heaviest_first);
}

static void put_json_row(struct sheet *sheet, const char *key, const struct ranking *ranking,
                         struct part method, const parts *beneath)
{
    enum view view = ranking->view;
    sheet_object(sheet, key);
    sheet_value(sheet, "name", AS_STRING(method.name));
    sheet_value(sheet, "percent", AS_SHARE(ranking_percent(ranking, method.weight)));
    sheet_value(sheet, weight_key(sheet, view, "charged"), weight_cell(sheet, view, method.weight));
    sheet_list(sheet, "beneath");
    for (size_t i = 0; i < sheet_rows_wanted(sheet, beneath->count); i++) {
        sheet_object(sheet, NULL);
        sheet_value(sheet, "name", AS_STRING(beneath->items[i].name));
        sheet_value(sheet, "percent", AS_SHARE(ranking_percent(ranking, beneath->items[i].weight)));
        sheet_end(sheet);
    }
    sheet_end(sheet);
    sheet_end(sheet);
}

static void put_text_row(struct sheet *sheet, const struct ranking *ranking, struct part method,
                         const parts *beneath)
{
    double percent = ranking_percent(ranking, method.weight);
    SCOPED(buf) line = {0};
    for (size_t i = 0; i < MIN(beneath->count, PARTS_SHOWN); i++) {
        double share = ranking_percent(ranking, beneath->items[i].weight);
        if (i == 0 || share >= MIN(LEAST_PART_PERCENT, percent / PARTS_SHOWN / 2))
            buf_printf(&line, "%s%s %.1f%%", i ? ", " : "", beneath->items[i].name, share);
    }
    const char *text = buf_text(&line);
    bool is_alone = !strchr(text, ',') && strncmp(text, ITSELF " ", strlen(ITSELF " ")) == 0;
    sheet_row(sheet, (struct cell[]){AS_PERCENT(percent), AS_TEXT(method.name),
                                     AS_LINES(&text, !is_alone)});
}

static void put_text(struct sheet *sheet, const struct ranking *ranking, const parts *beneath)
{
    static const struct column columns[] = {{NULL, ""}, {NULL, ""}, {NULL, NULL}};
    sheet_table(
        sheet, NULL,
        sheet_format(sheet, "Your code, with what runs beneath it (%s)", view_names[ranking->view]),
        columns, COUNT_OF(columns));
    size_t count = ranking->functions.count;
    for (size_t i = 0; i < count; i++) {
        const struct ranked_function *method = &ranking->functions.items[i];
        put_text_row(sheet, ranking, (struct part){method->name, method->exclusive}, &beneath[i]);
    }
    struct part others = {"(your other methods)", 0};
    VEC_FOREACH (module, &beneath[count + 1])
        add_saturating(&others.weight, module->weight);
    if (ranking_percent(ranking, others.weight) >= LEAST_METHOD_PERCENT)
        put_text_row(sheet, ranking, others, &beneath[count + 1]);
    if (ranking_percent(ranking, ranking->outside) >= LEAST_METHOD_PERCENT)
        put_text_row(sheet, ranking,
                     (struct part){"(none of your code on the stack)", ranking->outside},
                     &beneath[count]);
    sheet_end_table(sheet, 0);
}

/* A native program has nothing to tell apart, unless --my-code does. */
static bool has_owners(const struct model *model)
{
    VEC_FOREACH (function, &model->function_facts) {
        if (function->origin == ORIGIN_MANAGED || function->kind == CODE_USER)
            return true;
    }
    return false;
}

void own_code_put_methods(struct sheet *sheet, const struct model *model, enum view view)
{
    SCOPED(ranking) ranking = {0};
    ranking_init_mine(&ranking, model, view, false, sheet->rows, BY_FUNCTION);
    size_t count = ranking.functions.count;
    while (!sheet->object && count > 1 &&
           ranking_percent(&ranking, ranking.functions.items[count - 1].exclusive) <
               LEAST_METHOD_PERCENT)
        ranking.functions.count = --count;
    parts *beneath = calloc(count + 2, sizeof *beneath);
    find_parts(beneath, model, &ranking);
    if (sheet->object) {
        sheet_list(sheet, "own_methods");
        for (size_t i = 0; i < count; i++) {
            const struct ranked_function *method = &ranking.functions.items[i];
            put_json_row(sheet, NULL, &ranking, (struct part){method->name, method->exclusive},
                         &beneath[i]);
        }
        sheet_end(sheet);
        put_json_row(sheet, "outside_own_code", &ranking, (struct part){NULL, ranking.outside},
                     &beneath[count]);
    } else if (has_owners(model)) {
        put_text(sheet, &ranking, beneath);
    }
    for (size_t i = 0; i < count + 2; i++)
        VEC_RELEASE(&beneath[i]);
    free(beneath);
}

void own_code_put_routes(struct sheet *sheet, const struct analyses *analyses)
{
    static const struct column columns[] = {{"percent", ""}, {"route", ""}, {"cpu_us", NULL}};
    parts routes = {0};
    uint64_t total = model_total(analyses->model, VIEW_CPU);
    VEC_FOREACH (process, &analyses->processes) {
        const struct breakdown *cpu = &process->routes.cpu;
        struct breakdown_groups groups;
        breakdown_group(cpu, analyses->model, BREAKDOWN_BY_NAME, &groups);
        for (size_t i = 0; process->process->has_routes && i < groups.rows.count; i++)
            add_part(&routes, breakdown_name(cpu, &groups.rows.items[i]),
                     groups.rows.items[i].weight);
        VEC_RELEASE(&groups.rows);
    }
    VEC_SORT(&routes, heaviest_first);
    sheet_table(sheet, "routes", "Routes (cpu)", columns, COUNT_OF(columns));
    for (size_t i = 0; i < sheet_rows_wanted(sheet, routes.count); i++) {
        const struct part *route = &routes.items[i];
        double percent = percent_of(route->weight, total);
        if (sheet->object || percent >= LEAST_METHOD_PERCENT)
            sheet_row(sheet, (struct cell[]){AS_PERCENT(percent), AS_TEXT(route->name),
                                             AS_DURATION(route->weight)});
    }
    sheet_end_table(sheet, 0);
    VEC_RELEASE(&routes);
}

void own_code_put_split(struct sheet *sheet, const struct model *model, enum view view)
{
    uint64_t weights[ACTIVITY_COUNT] = {0};
    uint64_t total = model_total(model, view);
    if (!sheet->object && (total == 0 || !has_owners(model)))
        return;
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        uint64_t weight = model->stacks.weights.items[stack].of[view];
        if (weight > 0)
            add_saturating(&weights[activity_of(model, stack)], weight);
    }
    sheet_gap(sheet);
    sheet->wraps = true;
    sheet_object(sheet, "split_percent");
    sheet_line(sheet, "Spent in");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        double percent = total > 0 ? 100 * (double)weights[i] / (double)total : 0;
        sheet_figure(
            sheet, activities[i].key,
            percent >= LEAST_PART_PERCENT ? sheet_format(sheet, "%s #", activities[i].words) : NULL,
            shown_as(sheet_format(sheet, "%.0f%%", MAX(percent, 1)), AS_SHARE(percent)));
    }
    sheet_end_line(sheet);
    sheet_end(sheet);
    sheet->wraps = false;
}
