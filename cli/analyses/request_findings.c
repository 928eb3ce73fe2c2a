#include "cli/analyses/request_findings.h"

#include "cli/analyses/route_times.h"
#include "cli/model/contexts.h"

#define STUCK_NS (5 * NS_PER_S)

enum {
    LEAST_LOOPS = 3,
    LEAST_SLOW_CALLS = 3,
    LEAST_ROUTES = 3,
    LEAST_SECONDS_WITH_JIT = 5,
};

static void blame_call(const struct process_analysis *process, const struct net_operation *call,
                       struct measure *measure)
{
    SCOPED(breakdown) one = {0};
    breakdown_add(&one, call->stack, "", "", 1);
    measure->method = stack_blamed_name(process->model, call->stack);
    measure->line = breakdown_blamed_line(&one, process->model, measure->method);
    measure->target = net_log_pattern(&process->served.log, call);
}

typedef void judge_route_fn(const struct process_analysis *process, const struct route_time *route,
                            struct measure *measure);

static bool worst_route(const struct process_analysis *process, judge_route_fn *judge,
                        struct measure *worst)
{
    SCOPED(route_times) times = {0};
    if (process->recorded & ANALYSIS_SERVED)
        route_times_init(&times, &process->served.log);
    VEC_FOREACH (route, &times.all) {
        struct measure measure = {.route = route->route};
        judge(process, route, &measure);
        if (measure.value > worst->value)
            *worst = measure;
    }
    return worst->route != NULL;
}

static void judge_loops(const struct process_analysis *process, const struct route_time *route,
                        struct measure *measure)
{
    const struct net_operation *query = NULL;
    double repeats = 0, most = 0;
    size_t loops = 0;
    VEC_FOREACH (request, &route->requests) {
        SCOPED(call_groups) groups = {0};
        call_groups_add(&groups, &process->served.log, *request, CALLS_BY_PATTERN);
        double own = 0;
        VEC_FOREACH (group, &groups.all) {
            double count = group->count / (*request)->weight;
            if (group->longest->kind != NET_SQL || count <= own ||
                net_log_pattern(&process->served.log, group->longest)[0] == '\0')
                continue;
            own = count;
            query = count > most ? group->longest : query;
            most = MAX(most, count);
        }
        loops += own > REPEATS_OF_A_LOOP;
        repeats += own > REPEATS_OF_A_LOOP ? own : 0;
    }
    if (!query || loops < LEAST_LOOPS)
        return;
    measure->value = repeats / (double)loops;
    blame_call(process, query, measure);
    (void)SAY(measure,
              "A query runs in a loop: %.0f times a request, in %.0f%% of a route's requests.",
              measure->value, percent_of(loops, route->requests.count));
}

bool query_loop(const struct model *model, const struct process_analysis *process,
                struct measure *measure)
{
    (void)model;
    return worst_route(process, judge_loops, measure);
}

/* By the median, since the first calls of a process are slow anyway. */
static void judge_calls(const struct process_analysis *process, const struct route_time *route,
                        struct measure *measure)
{
    const struct net_log *log = &process->served.log;
    SCOPED(call_groups) groups = {0};
    route_time_group_calls(route, log, CALLS_BY_PATTERN, &groups);
    const struct call_group *worst = groups.all.items;
    if (groups.all.count == 0 || 2 * worst->waited_ns < route->total_ns)
        return;
    SCOPED_VEC(const struct net_operation *) alike = {0};
    VEC_FOREACH (request, &route->requests) {
        struct net_calls calls = net_log_calls(log, *request);
        for (size_t i = 0; i < calls.count; i++) {
            if (calls.items[i].operation->pattern == worst->longest->pattern)
                VEC_PUSH(&alike, calls.items[i].operation);
        }
    }
    if (alike.count < LEAST_SLOW_CALLS)
        return;
    VEC_SORT(&alike, net_slowest_first);
    const struct net_operation *median = alike.items[alike.count / 2];
    measure->value = (double)net_duration(median) / NS_PER_MS;
    blame_call(process, median, measure);
    (void)SAY(measure, "A route spends %.0f%% of its time in %s whose median is %.0f ms.",
              100 * worst->waited_ns / MAX(route->total_ns, 1),
              median->kind == NET_SQL ? "a query" : "an HTTP call", measure->value);
}

bool slow_dependency(const struct model *model, const struct process_analysis *process,
                     struct measure *measure)
{
    (void)model;
    return worst_route(process, judge_calls, measure);
}

static void judge_unfinished(const struct process_analysis *process, const struct route_time *route,
                             struct measure *measure)
{
    const struct net_operation *oldest = NULL;
    uint64_t count = 0;
    VEC_FOREACH (request, &route->unfinished) {
        count += net_duration(*request) >= STUCK_NS;
        oldest = !oldest || net_duration(*request) > net_duration(oldest) ? *request : oldest;
    }
    /* Each event that was lost may have been the end of one. */
    if (!oldest || count <= model_lost(process->model) || !model_lost_is_exact(process->model))
        return;
    measure->value = (double)count;
    struct net_calls calls = net_log_calls(&process->served.log, oldest);
    const struct net_operation *last = calls.count ? calls.items[calls.count - 1].operation : NULL;
    if (last)
        blame_call(process, last, measure);
    (void)SAY(measure, "%.0f requests of a route never ended; the oldest ran for %.0f s%s.",
              measure->value, (double)net_duration(oldest) / NS_PER_S,
              !last           ? ""
              : last->stopped ? ", and was last seen after a call"
                              : ", and is in a call");
}

bool stuck_requests(const struct model *model, const struct process_analysis *process,
                    struct measure *measure)
{
    (void)model;
    return worst_route(process, judge_unfinished, measure);
}

static bool is_route(const char *name)
{
    return strcmp(name, ROUTE_NONE) != 0 && strcmp(name, ROUTE_UNKNOWN) != 0;
}

/* Blames the heaviest route, and its heaviest method. Gives that route's rows, and how many routes.
 */
static size_t blame_route(const struct model *model, const struct breakdown *all,
                          struct breakdown *own, struct measure *measure)
{
    struct breakdown_groups routes;
    size_t count = 0;
    breakdown_group(all, model, BREAKDOWN_BY_NAME, &routes);
    VEC_FOREACH (row, &routes.rows) {
        if (is_route(breakdown_name(all, row)) && count++ == 0)
            measure->route = breakdown_name(all, row);
    }
    VEC_RELEASE(&routes.rows);
    VEC_FOREACH (row, &all->rows) {
        if (measure->route && strcmp(breakdown_name(all, row), measure->route) == 0)
            breakdown_add(own, row->stack, breakdown_detail(all, row), "", row->weight);
    }
    uint64_t weight;
    breakdown_blame(own, model, &measure->method, &weight);
    measure->line = breakdown_blamed_line(own, model, measure->method);
    return count;
}

/* Where the trace tells, a route that has most of the requests may well have most of the CPU. */
static bool has_most_requests(const struct process_analysis *process, const char *name)
{
    double all = 0, own = 0;
    VEC_FOREACH (request, &process->served.log.operations) {
        if (request->kind != NET_HTTP_SERVER)
            continue;
        all += request->weight;
        own += strcmp(net_log_pattern(&process->served.log, request), name) ? 0 : request->weight;
    }
    return 2 * own > all;
}

bool hot_route(const struct model *model, const struct process_analysis *process,
               struct measure *measure)
{
    SCOPED(breakdown) own = {0};
    size_t routes = blame_route(model, &process->routes.cpu, &own, measure);
    measure->value = percent_of(own.weight, process->routes.cpu.weight);
    return routes >= LEAST_ROUTES && own.weight >= NS_PER_S &&
           !has_most_requests(process, measure->route) &&
           SAY(measure, "One of %zu routes takes %.0f%% of the CPU time, %.1f s.", routes,
               measure->value, (double)own.weight / NS_PER_S);
}

/* Warming up compiles each method once, so no one caller goes on with it for long. */
bool lasting_jit(const struct model *model, const struct process_analysis *process,
                 struct measure *measure)
{
    SCOPED(breakdown) own = {0};
    SCOPED(breakdown) by_second = {0};
    blame_route(model, &process->routes.jit, &own, measure);
    VEC_FOREACH (row, &own.rows) {
        if (measure->method && stack_blamed_name(model, row->stack) == measure->method)
            breakdown_add(&by_second, STACK_NONE, breakdown_name(&own, row), "", row->weight);
    }
    measure->value = percent_of(by_second.weight, process->routes.cpu.weight);
    return by_second.rows.count >= LEAST_SECONDS_WITH_JIT && by_second.weight >= NS_PER_S / 2 &&
           SAY(measure,
               "A route keeps the JIT at work: %.0f%% of the CPU time, in %zu different seconds.",
               measure->value, by_second.rows.count);
}
