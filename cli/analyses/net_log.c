#include "cli/analyses/net_log.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/analyses/analyses.h"
#include "cli/analyses/templates.h"
#include "cli/model/contexts.h"

enum {
    /* A segment that has more values, where all else is the same, is a parameter. */
    MOST_WORDS_IN_A_SEGMENT = 16,
    DEEPEST_SEGMENT = 8,
};

uint32_t net_log_intern(struct net_log *log, const char *text)
{
    return (uint32_t)map_index(&log->texts, map_add(&log->texts, text, strlen(text) + 1, NULL));
}

const char *net_log_text(const struct net_log *log, uint32_t index)
{
    return map_key(&log->texts, &log->texts.entries.items[index]);
}

struct net_operation *net_log_start(struct net_log *log, struct net_operation operation,
                                    const struct model_event *event)
{
    operation.id = (uint32_t)log->operations.count + 1;
    operation.target = net_log_intern(log, buf_text(&log->text));
    operation.selected = event->selected;
    operation.start_ns = event->time_ns;
    operation.start_thread = event->raw->thread_id;
    operation.stack = event->stack;
    operation.weight = 1;
    VEC_PUSH(&log->operations, operation);
    return &log->operations.items[log->operations.count - 1];
}

void net_log_see_sample(struct net_log *log, const struct model_sample *sample, bool may_be_in_log)
{
    const struct sample_context *context = &sample->context;
    if (!context->route)
        return;
    uint32_t route = net_log_intern(log, context->route);
    map_add_u64(&log->sampled_routes, route, NULL);
    if (context->span_id && may_be_in_log)
        map_add_u64(&log->routes_by_span, strtoull(context->span_id, NULL, 16), NULL)->value =
            route;
}

static bool is_guessed(const struct net_operation *operation)
{
    return operation->kind == NET_HTTP_CLIENT ||
           (operation->kind == NET_HTTP_SERVER && !operation->is_routed);
}

static void name_one(struct net_log *log, struct net_operation *operation)
{
    const char *target = net_log_target(log, operation);
    struct buf *text = &log->text;
    buf_clear(text);
    if (operation->kind == NET_SQL)
        template_of_query(text, target);
    else if (is_guessed(operation))
        template_of_url(text, target);
    else
        buf_put_text(text, target);
    if (!operation->is_routed)
        operation->pattern = net_log_intern(log, buf_text(text));
    buf_clear(text);
    const char *host = strstr(net_log_target(log, operation), "://");
    if (operation->kind == NET_HTTP_CLIENT && host)
        buf_put(text, host + strlen("://"), strcspn(host + strlen("://"), "/?"));
    else
        buf_put_text(text, "database");
    operation->dependency = net_log_intern(log, buf_text(text));
}

/* Finds the parameters that do not look like ids, such as users' names. */
static void merge_segment(struct net_log *log, size_t segment)
{
    SCOPED(map) wider = {0};  /* by pattern */
    SCOPED(map) counts = {0}; /* of the patterns that each of those stands for */
    VEC_FOREACH (operation, &log->operations) {
        if (!is_guessed(operation) || map_find_u64(&wider, operation->pattern))
            continue;
        buf_clear(&log->text);
        bool has_it =
            template_without_segment(&log->text, net_log_pattern(log, operation), segment);
        uint32_t pattern = has_it ? net_log_intern(log, buf_text(&log->text)) : operation->pattern;
        map_add_u64(&wider, operation->pattern, NULL)->value = pattern;
        map_add_u64(&counts, pattern, NULL)->value++;
    }
    VEC_FOREACH (operation, &log->operations) {
        if (!is_guessed(operation))
            continue;
        uint64_t pattern = map_find_u64(&wider, operation->pattern)->value;
        if (map_find_u64(&counts, pattern)->value > MOST_WORDS_IN_A_SEGMENT)
            operation->pattern = (uint32_t)pattern;
    }
}

/* The one route of the samples that is like the pattern; else the pattern. */
static uint32_t alike_route(const struct net_log *log, uint32_t pattern)
{
    uint32_t found = pattern;
    size_t count = 0;
    MAP_FOREACH (entry, &log->sampled_routes) {
        uint32_t route = (uint32_t) * (const uint64_t *)map_key(&log->sampled_routes, entry);
        if (templates_are_alike(net_log_text(log, route), net_log_text(log, pattern))) {
            found = route;
            count++;
        }
    }
    return count == 1 ? found : pattern;
}

/* Only samples have a template as the program wrote it, with its constraints and defaults. */
static void adopt_sampled_routes(struct net_log *log)
{
    SCOPED(map) routes = {0}; /* by pattern */
    VEC_FOREACH (request, &log->operations) {
        const struct map_entry *own = map_find_u64(&log->routes_by_span, request->span_id);
        if (own && request->is_routed)
            map_add_u64(&routes, request->pattern, NULL)->value = own->value;
    }
    VEC_FOREACH (request, &log->operations) {
        if (request->kind != NET_HTTP_SERVER)
            continue;
        bool added;
        struct map_entry *route = map_add_u64(&routes, request->pattern, &added);
        if (added)
            route->value = alike_route(log, request->pattern);
        request->pattern = (uint32_t)route->value;
    }
}

void net_log_name(struct net_log *log)
{
    VEC_FOREACH (operation, &log->operations)
        name_one(log, operation);
    for (size_t segment = DEEPEST_SEGMENT; segment > 0; segment--)
        merge_segment(log, segment);
    adopt_sampled_routes(log);
    map_release(&log->routes_by_span);
}

static bool is_chosen(const struct net_log *log, const struct net_operation *operation,
                      const struct selection *selection)
{
    if (!selection)
        return true;
    bool is_request = operation->kind == NET_HTTP_SERVER;
    return (!selection->trace_id || memcmp(operation->trace_id, selection->trace_id_numbers,
                                           sizeof operation->trace_id) == 0) &&
           (!selection->route ||
            route_matches(selection->route,
                          is_request ? net_log_pattern(log, operation) : ROUTE_NONE));
}

/* A call is selected with its request, and stands for as many as that. */
static void select_operations(struct net_log *log, const struct selection *selection)
{
    SCOPED(map) requests = {0};
    VEC_FOREACH (operation, &log->operations) {
        if (operation->request == 0)
            operation->selected &= is_chosen(log, operation, selection);
        if (operation->kind == NET_HTTP_SERVER)
            map_add_u64(&requests, operation->id, NULL)->pointer = operation;
    }
    VEC_FOREACH (call, &log->operations) {
        if (call->request == 0)
            continue;
        const struct net_operation *request = map_find_u64(&requests, call->request)->pointer;
        bool is_by_request = call->span_id || (selection && selection_is_by_request(selection));
        call->selected = is_by_request ? request->selected : call->selected;
        call->weight = request->weight;
    }
}

static uint32_t users_function(const struct model *model, uint32_t stack)
{
    uint32_t function = stack == STACK_NONE ? FUNCTION_NONE : model_stack_blame(model, stack);
    return function != FUNCTION_NONE && model_function_kind(model, function) == CODE_USER
               ? function
               : FUNCTION_NONE;
}

/*
 * A library that awaited something first makes its call with no method of the user's on the stack.
 * That call gets the stack of the others of its pattern, if one method made them all.
 */
static void lend_stacks(struct net_log *log, const struct model *model)
{
    SCOPED(map) stacks = {0};
    VEC_FOREACH (call, &log->operations) {
        uint32_t function = users_function(model, call->stack);
        if (function == FUNCTION_NONE) {
            call->stack = STACK_NONE;
            continue;
        }
        bool added;
        struct map_entry *entry = map_add_u64(&stacks, call->pattern, &added);
        bool agrees = added || users_function(model, (uint32_t)entry->value) == function;
        entry->value = agrees ? call->stack : STACK_NONE;
    }
    VEC_FOREACH (call, &log->operations) {
        const struct map_entry *entry = map_find_u64(&stacks, call->pattern);
        if (call->stack == STACK_NONE && entry)
            call->stack = (uint32_t)entry->value;
    }
}

int net_earliest_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct net_operation *)left)->start_ns,
                    ((const struct net_operation *)right)->start_ns);
}

int net_slowest_first(const void *left, const void *right)
{
    return ORDER_OF(net_duration(*(const struct net_operation *const *)right),
                    net_duration(*(const struct net_operation *const *)left));
}

static int by_request(const void *left, const void *right)
{
    const struct net_call *a = left, *b = right;
    return a->request != b->request ? ORDER_OF(a->request, b->request)
                                    : net_earliest_first(a->operation, b->operation);
}

static void add_call(struct net_log *log, const struct net_operation *operation)
{
    if (operation->request != 0)
        VEC_PUSH(&log->calls, (struct net_call){operation->request, operation});
}

void net_log_settle(struct net_log *log, const struct process_analysis *process)
{
    select_operations(log, process->selection);
    lend_stacks(log, process->model);
    VEC_RELEASE(&log->ends);
    map_release(&log->activities);
    size_t kept = 0;
    VEC_FOREACH (operation, &log->operations) {
        if (!operation->selected)
            continue;
        if (operation->stopped) {
            log->overlapped += operation->doubts != 0;
            log->operations.items[kept++] = *operation;
            continue;
        }
        if (operation->stop_ns == 0)
            operation->stop_ns = process_end_ns(process->process);
        VEC_PUSH(&log->unfinished, *operation);
    }
    log->operations.count = kept;
    VEC_SORT(&log->operations, net_earliest_first);
    VEC_FOREACH (operation, &log->operations)
        add_call(log, operation);
    VEC_FOREACH (operation, &log->unfinished)
        add_call(log, operation);
    VEC_SORT(&log->calls, by_request);
}

struct net_calls net_log_calls(const struct net_log *log, const struct net_operation *request)
{
    size_t first = VEC_COUNT_UP_TO(&log->calls, request, request->id - 1);
    size_t count = VEC_COUNT_UP_TO(&log->calls, request, request->id) - first;
    return (struct net_calls){count > 0 ? log->calls.items + first : NULL, count};
}

const char *net_trace_id(const struct net_operation *operation, char text[NET_TRACE_ID_SIZE])
{
    snprintf(text, NET_TRACE_ID_SIZE, "%016" PRIx64 "%016" PRIx64, operation->trace_id[0],
             operation->trace_id[1]);
    return operation->trace_id[0] || operation->trace_id[1] ? text : NULL;
}

void net_log_release(struct net_log *log)
{
    VEC_RELEASE(&log->operations);
    VEC_RELEASE(&log->unfinished);
    VEC_RELEASE(&log->calls);
    VEC_RELEASE(&log->ends);
    map_release(&log->activities);
    map_release(&log->texts);
    map_release(&log->sampled_routes);
    map_release(&log->routes_by_span);
    buf_release(&log->text);
}
