#include "cli/analyses/breakdown.h"

static const struct map_entry *label_of(struct breakdown *breakdown, const char *name,
                                        const char *detail)
{
    buf_clear(&breakdown->key);
    buf_put(&breakdown->key, name, strlen(name) + 1);
    size_t name_size = breakdown->key.size;
    buf_put_text(&breakdown->key, detail);
    if (breakdown->labels.count >= BREAKDOWN_LABELS && detail[0] &&
        !map_find(&breakdown->labels, breakdown->key.data, breakdown->key.size)) {
        breakdown->key.size = name_size;
        buf_put_text(&breakdown->key, BREAKDOWN_OTHER_DETAILS);
    }
    return map_add(&breakdown->labels, breakdown->key.data, breakdown->key.size, NULL);
}

static void add_row(struct breakdown_row *sum, const struct breakdown_row *row)
{
    sum->count += row->count;
    add_saturating(&sum->weight, row->weight);
    sum->largest = MAX(sum->largest, row->largest);
}

static void add_to_totals(struct breakdown *breakdown, const struct breakdown_row *row)
{
    breakdown->count += row->count;
    add_saturating(&breakdown->weight, row->weight);
    breakdown->largest = MAX(breakdown->largest, row->largest);
}

size_t breakdown_add(struct breakdown *breakdown, uint32_t stack, const char *name,
                     const char *detail, uint64_t weight)
{
    const struct map_entry *label = label_of(breakdown, name, detail);
    struct breakdown_row row = {stack, (uint32_t)map_index(&breakdown->labels, label), 1, weight,
                                weight};
    bool added;
    const struct map_entry *entry =
        map_add_u64(&breakdown->row_indexes, (uint64_t)row.label << 32 | stack, &added);
    if (added)
        VEC_PUSH(&breakdown->rows, row);
    else
        add_row(&breakdown->rows.items[map_index(&breakdown->row_indexes, entry)], &row);
    add_to_totals(breakdown, &row);
    return map_index(&breakdown->row_indexes, entry);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct breakdown_row *a = left;
    const struct breakdown_row *b = right;
    if (a->weight != b->weight)
        return ORDER_OF(b->weight, a->weight);
    return a->label != b->label ? ORDER_OF(a->label, b->label) : ORDER_OF(a->stack, b->stack);
}

static const struct map_entry *group_of(struct map *groups, const struct breakdown *breakdown,
                                        const struct model *model, enum breakdown_key key,
                                        const struct breakdown_row *row, bool *added)
{
    if (key == BREAKDOWN_BY_DETAIL)
        return map_add_u64(groups, row->label, added);
    if (key == BREAKDOWN_BY_STACK || key == BREAKDOWN_BY_PATH) {
        /* Two stacks may differ only in which frames were inlined or awaiting. */
        size_t depth = 0;
        const uint32_t *functions =
            row->stack == STACK_NONE ? NULL : model_stack(model, row->stack, &depth);
        SCOPED_MEMORY function_ids path = {0};
        if (key == BREAKDOWN_BY_PATH) {
            stack_path(model, row->stack, &path);
            functions = path.items;
            depth = path.count;
        }
        return map_add(groups, functions ? functions : &row->stack, depth * sizeof *functions,
                       added);
    }
    const char *text = key == BREAKDOWN_BY_NAME ? breakdown_name(breakdown, row)
                                                : stack_blamed_name(model, row->stack);
    text = text ? text : "";
    return map_add(groups, text, strlen(text) + 1, added);
}

void breakdown_group(const struct breakdown *breakdown, const struct model *model,
                     enum breakdown_key key, struct breakdown_groups *groups)
{
    *groups = (struct breakdown_groups){0};
    if (breakdown->rows.count == 0)
        return;
    (void)VEC_RESERVE(&groups->rows, breakdown->rows.count);
    memcpy(groups->rows.items, breakdown->rows.items,
           breakdown->rows.count * sizeof *breakdown->rows.items);
    qsort(groups->rows.items, breakdown->rows.count, sizeof *breakdown->rows.items, heaviest_first);

    /* A group's index is never above that of its first row, so this can work in place. */
    SCOPED(map) indexes = {0};
    for (size_t i = 0; i < breakdown->rows.count; i++) {
        struct breakdown_row row = groups->rows.items[i];
        bool added;
        const struct map_entry *entry = group_of(&indexes, breakdown, model, key, &row, &added);
        if (added)
            groups->rows.items[groups->rows.count++] = row;
        else
            add_row(&groups->rows.items[map_index(&indexes, entry)], &row);
    }
    VEC_SORT(&groups->rows, heaviest_first);
}

void breakdown_blame(const struct breakdown *breakdown, const struct model *model,
                     const char **method, uint64_t *weight)
{
    struct breakdown_groups methods;
    breakdown_group(breakdown, model, BREAKDOWN_BY_METHOD, &methods);
    *method = NULL;
    *weight = 0;
    for (size_t i = 0; i < methods.rows.count && !*method; i++) {
        uint32_t stack = methods.rows.items[i].stack;
        /* [JIT] and its kin are sums of many functions, and no method. */
        if (stack != STACK_NONE &&
            model->function_facts.items[model_stack_blame(model, stack)].is_folded)
            continue;
        *method = stack_blamed_name(model, stack);
        *weight = *method ? methods.rows.items[i].weight : 0;
    }
    VEC_RELEASE(&methods.rows);
}

struct heaviest_line breakdown_blamed_line(const struct breakdown *breakdown,
                                           const struct model *model, const char *method)
{
    SCOPED(heaviest_lines) lines = {0};
    uint32_t function = FUNCTION_NONE;
    VEC_FOREACH (row, &breakdown->rows) {
        if (!method || stack_blamed_name(model, row->stack) != method)
            continue;
        function = model_stack_blame(model, row->stack);
        heaviest_lines_add(&lines, model, row->stack, row->weight);
    }
    return heaviest_lines_of(&lines, function);
}

void breakdown_keep(struct breakdown *breakdown, const struct model *model,
                    bool (*test)(const struct model *model, uint32_t stack))
{
    size_t kept = 0;
    breakdown->count = breakdown->weight = breakdown->largest = 0;
    VEC_FOREACH (row, &breakdown->rows) {
        if (!test(model, row->stack))
            continue;
        add_to_totals(breakdown, row);
        breakdown->rows.items[kept++] = *row;
    }
    breakdown->rows.count = kept;
}

const char *breakdown_name(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    return map_key(&breakdown->labels, &breakdown->labels.entries.items[row->label]);
}

const char *breakdown_detail(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    const char *name = breakdown_name(breakdown, row);
    return name + strlen(name) + 1;
}

void breakdown_release(struct breakdown *breakdown)
{
    VEC_RELEASE(&breakdown->rows);
    map_release(&breakdown->row_indexes);
    map_release(&breakdown->labels);
    buf_release(&breakdown->key);
    *breakdown = (struct breakdown){0};
}

const char *stack_blamed_name(const struct model *model, uint32_t stack)
{
    uint32_t function = stack == STACK_NONE ? FUNCTION_NONE : model_stack_blame(model, stack);
    if (function == FUNCTION_NONE || model_function_kind(model, function) == CODE_MARKER)
        return NULL;
    return model_function_name(model, function);
}

void stack_path(const struct model *model, uint32_t stack, function_ids *path)
{
    path->count = 0;
    if (stack == STACK_NONE)
        return;
    size_t depth;
    const uint32_t *functions = model_stack(model, stack, &depth);
    uint32_t blamed = model_stack_blame(model, stack);
    size_t at = depth - 1;
    while (at > 0 && functions[at] != blamed)
        at--;
    if (at + 1 < depth)
        VEC_PUSH(path, functions[at + 1]);
    VEC_PUSH(path, functions[at]);
    while (at-- > 0) {
        if (model_function_kind(model, functions[at]) == CODE_USER)
            VEC_PUSH(path, functions[at]);
    }
}

bool stack_mentions(const struct model *model, uint32_t stack, const char *text)
{
    size_t depth = 0;
    const uint32_t *functions = stack == STACK_NONE ? NULL : model_stack(model, stack, &depth);
    for (size_t i = 0; i < depth; i++) {
        if (strstr(model_function_name(model, functions[i]), text))
            return true;
    }
    return false;
}
