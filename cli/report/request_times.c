#include "cli/report/request_times.h"

#include "cli/report/spread.h"

enum {
    FIRST_SERVER_ERROR = 500,
    MOST_SLOWEST = 5, /* unless more rows are asked for than usual */
    MOST_WAITS = 3,   /* of one request, in the text */
    WAIT_COLUMN = 27,
};

#define NOTABLE_PACE 1.15

static struct cell as_time(double ns)
{
    return AS_DURATION(estimated_count(ns).number);
}

static size_t count_queries(const struct net_log *log, const struct net_operation *request)
{
    struct net_calls calls = net_log_calls(log, request);
    size_t count = 0;
    for (size_t i = 0; i < calls.count; i++)
        count += calls.items[i].operation->kind == NET_SQL;
    return count;
}

struct route_figures route_figures_of(const struct net_log *log, const struct route_time *route)
{
    if (!route)
        return (struct route_figures){0};
    SCOPED(spread) times = {0};
    double client_errors = 0, server_errors = 0, queries = 0, with_queries_known = 0;
    VEC_FOREACH (each, &route->requests) {
        const struct net_operation *request = *each;
        spread_add_estimate(&times, net_duration(request), request->weight);
        if (request->status >= FIRST_ERROR_STATUS)
            *(request->status >= FIRST_SERVER_ERROR ? &server_errors : &client_errors) +=
                request->weight;
        if (request->may_lack_queries)
            continue;
        with_queries_known += request->weight;
        queries += (double)count_queries(log, request) * request->weight;
    }
    return (struct route_figures){
        .count = estimated_count(route->count),
        .unfinished = AS_COUNT(route->unfinished.count),
        .client_errors = estimated_count(client_errors),
        .server_errors = estimated_count(server_errors),
        .p50 = spread_percentile(&times, 50),
        .p99 = spread_percentile(&times, 99),
        .queries = with_queries_known > 0 ? AS_RATE(queries / with_queries_known) : AS_UNKNOWN,
    };
}

void request_times_put_count(struct sheet *sheet, const struct net_log *log,
                             const struct route_times *times)
{
    double count = 0;
    uint64_t recorded = 0, unfinished = 0;
    VEC_FOREACH (route, &times->all) {
        count += route->count;
        recorded += route->requests.count;
        unfinished += route->unfinished.count;
    }
    sheet_figure(sheet, "request_count", log->is_estimated ? "about #" : "#",
                 estimated_count(count));
    sheet_figure(sheet, "recorded_count",
                 log->is_estimated ? "estimated from # in windows of time" : NULL,
                 AS_COUNT(recorded));
    sheet_figure(sheet, "unfinished_count", unfinished ? "and # that had not ended" : NULL,
                 AS_COUNT(unfinished));
    sheet_value(sheet, "estimated", AS_FLAG(log->is_estimated));
    double pace = log->pace_between_windows;
    sheet_figure(sheet, "pace_in_windows_percent",
                 pace > NOTABLE_PACE
                     ? "in which they came at # of the rate, so times may be too high"
                     : NULL,
                 known_if(pace > 0, AS_PERCENT(pace > 0 ? 100 / pace : 0)));
}

static const char *name_of(const struct net_log *log, const struct call_group *group,
                           enum call_grouping grouping)
{
    const struct net_operation *call = group->longest;
    return net_log_text(log, grouping == CALLS_BY_PATTERN ? call->pattern : call->dependency);
}

struct call_row {
    const struct route_time *route;
    struct call_group group;
};

static int longest_wait_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct call_row *)right)->group.waited_ns,
                    ((const struct call_row *)left)->group.waited_ns);
}

void request_times_put_calls(struct sheet *sheet, const struct process_analysis *process,
                             const struct route_times *times, enum call_grouping grouping)
{
    const struct net_log *log = &process->served.log;
    SCOPED_VEC(struct call_row) rows = {0};
    VEC_FOREACH (route, &times->all) {
        SCOPED(call_groups) groups = {0};
        route_time_group_calls(route, log, grouping, &groups);
        VEC_FOREACH (group, &groups.all)
            VEC_PUSH(&rows, (struct call_row){route, *group});
    }
    VEC_SORT(&rows, longest_wait_first);
    bool is_opened = grouping == CALLS_BY_PATTERN;
    const struct column columns[] = {
        {"time_us", "Time"},
        {"percent", "Share"},
        {"calls", "Calls"},
        is_opened ? (struct column){"method", "Made by"} : (struct column){0},
        {"route", is_opened && times->all.count == 1 ? NULL : "Route"},
        is_opened ? (struct column){"target", "Target"}
                  : (struct column){"dependency", "Dependency"},
    };
    sheet_table(sheet, is_opened ? "calls" : "dependencies",
                is_opened ? "Calls, for each request" : "Time in dependencies, for each request",
                columns, COUNT_OF(columns));
    for (size_t i = 0; i < sheet_rows_wanted(sheet, rows.count); i++) {
        const struct route_time *route = rows.items[i].route;
        const struct call_group *group = &rows.items[i].group;
        sheet_row(sheet,
                  (struct cell[]){as_time(group->waited_ns / route->count),
                                  AS_PERCENT(100 * group->waited_ns / MAX(route->total_ns, 1)),
                                  AS_RATE(group->count / route->count),
                                  AS_TEXT(stack_blamed_name(process->model, group->longest->stack)),
                                  AS_TEXT(route->route), AS_TEXT(name_of(log, group, grouping))});
    }
    sheet_end_table(sheet, rows.count);
}

static void put_waits(struct sheet *sheet, const struct process_analysis *process,
                      const struct net_operation *request)
{
    const struct net_log *log = &process->served.log;
    SCOPED(call_groups) groups = {0};
    struct net_operation alone = *request;
    alone.weight = 1;
    call_groups_add(&groups, log, &alone, CALLS_BY_PATTERN);
    call_groups_sort(&groups);
    sheet_list(sheet, "waits");
    for (size_t i = 0; i < groups.all.count && (sheet->object || i < MOST_WAITS); i++) {
        const struct call_group *group = &groups.all.items[i];
        const char *target = name_of(log, group, CALLS_BY_PATTERN);
        SCOPED(buf) time = {0};
        cell_put(&time, as_time(group->waited_ns));
        sheet_put(sheet, "%17s %5.0f x  ", buf_text(&time), group->count);
        sheet_put_name(sheet, target, WAIT_COLUMN);
        sheet_end_line(sheet);
        const char *method = stack_blamed_name(process->model, group->longest->stack);
        if (method) {
            sheet_put(sheet, "%*s", WAIT_COLUMN, "by ");
            sheet_put_name(sheet, method, WAIT_COLUMN);
            sheet_end_line(sheet);
        }
        sheet_object(sheet, NULL);
        sheet_value(sheet, "time_us", as_time(group->waited_ns));
        sheet_value(sheet, "calls", estimated_count(group->count));
        sheet_value(sheet, "target", AS_TEXT(target));
        sheet_value(sheet, "method", AS_TEXT(method));
        sheet_end(sheet);
    }
    sheet_end(sheet);
}

void request_times_put_slowest(struct sheet *sheet, const struct process_analysis *process,
                               const struct route_times *times)
{
    SCOPED_VEC(const struct net_operation *) requests = {0};
    VEC_FOREACH (route, &times->all) {
        VEC_FOREACH (request, &route->requests)
            VEC_PUSH(&requests, *request);
        VEC_FOREACH (request, &route->unfinished)
            VEC_PUSH(&requests, *request);
    }
    VEC_SORT(&requests, net_slowest_first);
    if (requests.count > 0)
        sheet_remark(sheet, "Slowest requests, and the calls that each waited for");
    sheet_list(sheet, "slowest");
    size_t wanted = sheet->rows == USUAL_ROUTES ? MOST_SLOWEST : sheet->rows;
    for (size_t i = 0; i < MIN(requests.count, wanted); i++) {
        const struct net_operation *request = requests.items[i];
        char trace_id[NET_TRACE_ID_SIZE];
        sheet_object(sheet, NULL);
        sheet_put(sheet, "  ");
        sheet_figure(sheet, "time_us", " #", AS_DURATION(net_duration(request)));
        sheet_figure(sheet, "start_us", " at #", AS_MOMENT(request->start_ns));
        sheet_figure(sheet, "target", "#", AS_TEXT(net_log_target(&process->served.log, request)));
        sheet_figure(sheet, "status", "status #",
                     known_if(request->stopped, AS_COUNT((uint64_t)request->status)));
        sheet_figure(sheet, "ended", request->stopped ? NULL : "not ended",
                     AS_FLAG(request->stopped));
        sheet_figure(sheet, "trace_id", "trace #", AS_TEXT(net_trace_id(request, trace_id)));
        sheet_end_line(sheet);
        put_waits(sheet, process, request);
        sheet_end(sheet);
    }
    sheet_end(sheet);
}
