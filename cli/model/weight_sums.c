#include "cli/model/weight_sums.h"

#include <inttypes.h>

#include "cli/model/process_loader.h"
#include "cli/model/runtime_frames.h"
#include "lib/events/selftrace_events.h"

#define STACK_PARKED (STACK_NONE - 1)

/* All that decides which of the model's stacks a weight goes to. As a key, it has no padding. */
struct shape {
    uint64_t
        group; /* the id of the thread, the labels or the route where those are split, else 0 */
    uint32_t stack;
    uint32_t leaf;
    uint32_t view;
    uint16_t state;
    uint16_t in_gc;
};

uint32_t weight_sums_stack(struct weight_sums *sums, const uint64_t *frames, size_t count)
{
    const struct map_entry *entry = map_add(&sums->addresses, frames, count * sizeof *frames, NULL);
    size_t id = map_index(&sums->addresses, entry);
    if (id == sums->usual.count)
        VEC_PUSH(&sums->usual, (struct usual_weights){0});
    return (uint32_t)id;
}

uint32_t weight_sums_leaf(struct weight_sums *sums, const char *text)
{
    const struct map_entry *entry = map_add(&sums->leaves, text, strlen(text), NULL);
    return (uint32_t)map_index(&sums->leaves, entry) + 1;
}

/* The innermost frame that is not merely a means of waiting tells what the thread waits for. */
static bool is_parked(const struct model *model, const uint32_t *frames, size_t depth)
{
    const struct function *facts = model->function_facts.items;
    const struct function *waiter = NULL;
    bool in_runtime = false;
    /* The runtime's rundown may not name the stub through which a loop makes its system call. */
    if (depth > 1 && facts[frames[depth - 2]].parking == PARKING_PLACE &&
        model_function_is_unnamed(model, frames[depth - 1]))
        depth--;
    if (facts[frames[0]].kind == CODE_KERNEL) /* one of the kernel's own threads */
        return true;
    while (depth-- > 0) {
        const struct function *function = &facts[frames[depth]];
        if (function->kind == CODE_USER)
            return false;
        in_runtime |= function->in_runtime;
        if (!waiter && function->parking != PARKING_MEANS)
            waiter = function;
    }
    return waiter ? waiter->parking == PARKING_PLACE : in_runtime;
}

static size_t without_plumbing(const struct model *model, const uint32_t *frames, size_t depth)
{
    size_t kept = depth;
    while (kept > 0 && model->function_facts.items[frames[kept - 1]].plumbing)
        kept--;
    return kept > 0 ? kept : depth;
}

static void push_roots(struct process_loader *loader, uint64_t group)
{
    struct stack_namer *namer = &loader->namer;
    const struct process *process = loader->process;
    const struct selection *selection = &loader->pass->options->selection;
    if (selection->split == SPLIT_LABEL) {
        struct buf *text = &loader->labels.text;
        buf_clear(text);
        labels_put_frame(&loader->labels, (uint32_t)group, selection->split_key, text);
        stack_namer_push_marker(namer, "label!%s", buf_text(text));
    } else if (selection->split == SPLIT_ROUTE) {
        stack_namer_push_marker(namer, "route!%s",
                                contexts_route_name(&loader->contexts, (uint32_t)group));
    } else if (selection->split != SPLIT_NONE) {
        stack_namer_push_marker(namer, "process!%s (%" PRIu32 ")", process_name(process),
                                process->info.process_id);
    }
    if (selection->split == SPLIT_THREAD) {
        const char *name = process_thread_name(process, group);
        stack_namer_push_marker(namer, "thread!%s (%" PRIu64 ")", name ? name : "thread", group);
    }
}

static bool may_be_parked(const struct process_loader *loader, const struct shape *shape)
{
    return shape->view == VIEW_WALL && !loader->pass->options->selection.idle &&
           (shape->state == THREAD_BLOCKED || shape->state == THREAD_UNKNOWN);
}

static uint32_t build_stack(struct process_loader *loader, const struct shape *shape)
{
    struct model *model = loader->pass->model;
    struct stack_namer *namer = &loader->namer;
    size_t depth;
    const uint32_t *frames = model_stack(model, shape->stack, &depth);
    if (may_be_parked(loader, shape) && is_parked(model, frames, depth))
        return STACK_PARKED;
    if (view_infos[shape->view].is_raised)
        depth = without_plumbing(model, frames, depth);

    namer->stack.count = 0;
    push_roots(loader, shape->group);
    for (size_t i = 0; i < depth; i++)
        VEC_PUSH(&namer->stack, stack_table_location(&model->stacks, shape->stack, i));
    if (shape->in_gc)
        runtime_frames_mark_collection(model, namer->stack.items, namer->stack.count);
    const struct map *leaves = &loader->sums.leaves;
    if (shape->leaf != 0) {
        const char *leaf = map_key(leaves, &leaves->entries.items[shape->leaf - 1]);
        stack_namer_push_marker(namer, SELFTRACE_MARKER_MODULE "![%s]", leaf);
    }
    return stack_table_add(&model->stacks, namer->stack.items, namer->stack.count);
}

static uint32_t final_stack(struct process_loader *loader, const struct shape *shape)
{
    if (shape->leaf == 0 && !shape->in_gc && loader->pass->options->selection.split == SPLIT_NONE &&
        !view_infos[shape->view].is_raised && !may_be_parked(loader, shape))
        return shape->stack;
    if (!loader->pass->second)
        return build_stack(loader, shape);
    bool added;
    struct map_entry *entry = map_add(&loader->sums.shaped, shape, sizeof *shape, &added);
    if (added)
        entry->value = build_stack(loader, shape);
    return (uint32_t)entry->value;
}

/* `shape->stack` is the model's. `sample` has all but its stack and view. */
static void settle(struct process_loader *loader, struct shape shape, struct model_sample *sample)
{
    struct run_pass *pass = loader->pass;
    struct model *model = pass->model;
    sample->view = (enum view)shape.view;
    sample->stack = final_stack(loader, &shape);
    if (sample->stack == STACK_PARKED) {
        add_saturating(&model->parked_ns, sample->weight);
        return;
    }
    add_saturating(&model->stacks.weights.items[sample->stack].of[shape.view], sample->weight);

    for (const struct model_observer *each = pass->options->observer; each; each = each->next) {
        if (each->sample)
            each->sample(each->context, sample);
    }
    if (shape.view != VIEW_CPU || shape.state != THREAD_RUNNING)
        return;

    size_t depth;
    const uint32_t *frames = model_stack(model, shape.stack, &depth);
    struct function *top = &model->function_facts.items[frames[depth - 1]];
    if (!top->is_folded)
        add_saturating(shape.in_gc ? &top->in_gc_ns : &top->outside_gc_ns, sample->weight);
    if (!loader->process->has_thread_time)
        return;
    /* A running thread's time is that of its CPU samples, each of which ends a span. */
    shape.view = VIEW_WALL;
    sample->time_ns -= (int64_t)MIN(sample->weight, (uint64_t)MAX(sample->time_ns, 0));
    settle(loader, shape, sample);
}

static void tell_history(struct process_loader *loader, const struct shape *shape,
                         struct model_sample *sample)
{
    sample->view = (enum view)shape->view;
    for (const struct model_observer *each = loader->pass->options->observer; each;
         each = each->next) {
        if (!each->history)
            continue;
        sample->stack = final_stack(loader, shape);
        each->history(each->context, sample);
    }
}

/* False if nothing is left. */
static bool cut_to_selection(const struct selection *selection, bool is_span, int64_t *time,
                             uint64_t *weight)
{
    if (!is_span)
        return selection_has_time(selection, *time);
    int64_t end = *time + (int64_t)MIN(*weight, UINT64_C(1) << 61);
    if (selection->from_ns > 0)
        *time = MAX(*time, (int64_t)selection->from_ns);
    if (selection->to_ns > 0)
        end = MIN(end, (int64_t)selection->to_ns);
    *weight = end > *time ? (uint64_t)(end - *time) : 0;
    return *weight > 0;
}

static uint64_t *sum_of(struct weight_sums *sums, const struct shape *shape)
{
    struct usual_weights *usual = &sums->usual.items[shape->stack];
    if (shape->group == 0 && shape->leaf == 0 && !shape->in_gc) {
        if (shape->view == VIEW_CPU)
            return shape->state == THREAD_RUNNING ? &usual->cpu : &usual->estimated_cpu;
        if (shape->view == VIEW_WALL && shape->state == THREAD_UNKNOWN)
            return &usual->estimated_wall;
    }
    return &map_add(&sums->others, shape, sizeof *shape, NULL)->value;
}

static bool is_of_selected_request(struct process_loader *loader, const struct request_tag *request,
                                   enum view view, uint64_t weight)
{
    const struct selection *selection = &loader->pass->options->selection;
    if (!selection_is_by_request(selection) || contexts_select(&loader->contexts, request))
        return true;
    add_saturating(&loader->sums.left_out[view].all, weight);
    if (request->route == ROUTE_ID_UNKNOWN && selection->route)
        add_saturating(&loader->sums.left_out[view].unknown, weight);
    return false;
}

static uint64_t group_of(enum split split, const struct weighing *weighing)
{
    return split == SPLIT_THREAD  ? weighing->thread_id
           : split == SPLIT_LABEL ? weighing->labels
           : split == SPLIT_ROUTE ? weighing->request.route
                                  : 0;
}

void weight_sums_add(struct process_loader *loader, const struct weighing *weighing)
{
    const struct run_pass *pass = loader->pass;
    const struct selection *selection = &pass->options->selection;
    bool is_level = view_infos[weighing->view].is_level;
    if (is_level && !weighing->is_history &&
        successors_replace(&pass->options->successors, &loader->process->info,
                           loader->process->start_ns, run_pass_time(pass, loader->newest)))
        return;
    bool windowed = !is_level && (selection->from_ns > 0 || selection->to_ns > 0);
    int64_t time = windowed || pass->second ? run_pass_time(pass, weighing->timestamp) : 0;
    if (is_level && !weighing->is_history && selection->from_ns > 0)
        time = MAX(time, (int64_t)selection->from_ns);
    uint64_t weight = weighing->weight;
    struct request_tag request = weighing->request;
    if (weighing->is_estimate) /* it stands for other requests of that route */
        request = (struct request_tag){.route = request.route};
    loader->process->views_with_contexts |= (uint32_t)request.is_told << weighing->view;
    if (weighing->state == THREAD_RUNNING)
        loader->process->views_with_contexts |= (uint32_t)request.is_told << VIEW_WALL;
    if (weight == 0 ||
        (windowed && !cut_to_selection(selection, weighing->is_span, &time, &weight)) ||
        (selection->thread && !process_loader_selects_thread(loader, weighing->thread_id)) ||
        (selection->label && !labels_are_selected(&loader->labels, weighing->labels)) ||
        !is_of_selected_request(loader, &request, weighing->view,
                                weighing->is_history ? 0 : weight))
        return;

    struct shape shape = {group_of(selection->split, weighing),
                          weighing->stack,
                          weighing->leaf,
                          weighing->view,
                          (uint16_t)weighing->state,
                          weighing->in_gc};
    if (!pass->second) {
        add_saturating(sum_of(&loader->sums, &shape), weight);
        return;
    }
    struct context_texts texts;
    struct model_sample sample = {
        .weight = weight,
        .time_ns = time,
        .process = loader->process,
        .process_index = loader->process_index,
        .thread_id = weighing->thread_id,
        .state = weighing->state,
        .is_estimate = weighing->is_estimate,
        .context = contexts_describe(&loader->contexts, &request, &texts),
        .life = weighing->life,
        .lock = weighing->lock,
        .lock_owner = weighing->lock_owner,
        .event = pass->event,
    };
    sample.context.labels = labels_text_of(&loader->labels, weighing->labels);
    if (weighing->is_history)
        tell_history(loader, &shape, &sample);
    else
        settle(loader, shape, &sample);
}

static void settle_sum(struct process_loader *loader, struct shape shape, uint64_t weight)
{
    if (weight > 0)
        settle(loader, shape, &(struct model_sample){.weight = weight});
}

void weight_sums_settle(struct process_loader *loader)
{
    struct weight_sums *sums = &loader->sums;
    for (size_t i = 0; i < sums->usual.count; i++) {
        struct map_entry *entry = &sums->addresses.entries.items[i];
        const struct usual_weights *usual = &sums->usual.items[i];
        bool by_time = false;
        uint32_t stack = stack_namer_name(&loader->namer, map_key(&sums->addresses, entry),
                                          entry->key_size / sizeof(uint64_t), 0, &by_time);
        entry->value = stack;
        struct shape running = {.stack = stack, .view = VIEW_CPU, .state = THREAD_RUNNING};
        settle_sum(loader, running, usual->cpu);
        settle_sum(loader, (struct shape){.stack = stack, .view = VIEW_CPU}, usual->estimated_cpu);
        settle_sum(loader, (struct shape){.stack = stack, .view = VIEW_WALL},
                   usual->estimated_wall);
    }
    MAP_FOREACH (entry, &sums->others) {
        struct shape shape = *(const struct shape *)map_key(&sums->others, entry);
        shape.stack = (uint32_t)sums->addresses.entries.items[shape.stack].value;
        settle_sum(loader, shape, entry->value);
    }
}

void weight_sums_release(struct weight_sums *sums)
{
    map_release(&sums->addresses);
    VEC_RELEASE(&sums->usual);
    map_release(&sums->others);
    map_release(&sums->leaves);
    map_release(&sums->shaped);
    *sums = (struct weight_sums){0};
}
