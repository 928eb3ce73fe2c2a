#include "cli/analyses/route_times.h"

/* The longest is often a program's first, which awaited something first and so has no caller. */
static bool tells_more(const struct net_operation *call, const struct net_operation *other)
{
    bool has_caller = call->stack != STACK_NONE;
    if (has_caller != (other->stack != STACK_NONE))
        return has_caller;
    return net_duration(call) > net_duration(other);
}

void call_groups_add(struct call_groups *groups, const struct net_log *log,
                     const struct net_operation *request, enum call_grouping grouping)
{
    struct net_calls calls = net_log_calls(log, request);
    for (size_t i = 0; i < calls.count; i++) {
        const struct net_operation *call = calls.items[i].operation;
        bool added;
        const struct map_entry *entry =
            map_add_u64(&groups->indexes,
                        grouping == CALLS_BY_PATTERN ? call->pattern : call->dependency, &added);
        if (added)
            VEC_PUSH(&groups->all, (struct call_group){.longest = call});
        struct call_group *group = &groups->all.items[map_index(&groups->indexes, entry)];
        if (group->request != request->id)
            group->reached_ns = request->start_ns;
        group->request = request->id;
        int64_t end_ns = MIN(call->stop_ns, request->stop_ns);
        uint64_t waited_ns = time_between(MAX(call->start_ns, group->reached_ns), end_ns);
        group->reached_ns = MAX(group->reached_ns, end_ns);
        group->count += request->weight;
        group->waited_ns += (double)waited_ns * request->weight;
        if (tells_more(call, group->longest))
            group->longest = call;
    }
}

static int longest_wait_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct call_group *)right)->waited_ns,
                    ((const struct call_group *)left)->waited_ns);
}

void call_groups_sort(struct call_groups *groups)
{
    VEC_SORT(&groups->all, longest_wait_first);
}

void call_groups_release(struct call_groups *groups)
{
    VEC_RELEASE(&groups->all);
    map_release(&groups->indexes);
}

void route_time_group_calls(const struct route_time *route, const struct net_log *log,
                            enum call_grouping grouping, struct call_groups *groups)
{
    VEC_FOREACH (request, &route->requests)
        call_groups_add(groups, log, *request, grouping);
    call_groups_sort(groups);
}

static void add_request(struct route_times *times, struct map *indexes, const struct net_log *log,
                        const struct net_operation *request)
{
    if (request->kind != NET_HTTP_SERVER || (!request->stopped && request->may_last))
        return;
    bool added;
    const struct map_entry *entry = map_add_u64(indexes, request->pattern, &added);
    if (added)
        VEC_PUSH(&times->all, (struct route_time){.route = net_log_pattern(log, request)});
    struct route_time *route = &times->all.items[map_index(indexes, entry)];
    if (!request->stopped) {
        VEC_PUSH(&route->unfinished, request);
        return;
    }
    VEC_PUSH(&route->requests, request);
    route->count += request->weight;
    route->total_ns += (double)net_duration(request) * request->weight;
}

void route_times_init(struct route_times *times, const struct net_log *log)
{
    SCOPED(map) indexes = {0};
    *times = (struct route_times){0};
    VEC_FOREACH (request, &log->operations)
        add_request(times, &indexes, log, request);
    VEC_FOREACH (request, &log->unfinished)
        add_request(times, &indexes, log, request);
}

void route_times_release(struct route_times *times)
{
    VEC_FOREACH (route, &times->all) {
        VEC_RELEASE(&route->requests);
        VEC_RELEASE(&route->unfinished);
    }
    VEC_RELEASE(&times->all);
}
