/* One row for each route, and for those that are selected, their hottest stacks. */
#include "cli/model/contexts.h"
#include "cli/report/breakdown_table.h"
#include "cli/report/request_times.h"

struct route_row {
    const char *name;
    uint64_t cpu_ns;
    uint64_t samples;
    uint64_t bytes;
    const struct route_time *times; /* or NULL */
};

struct route_rows {
    struct map indexes;
    VEC(struct route_row) all;
};

/* `name` must outlive the rows. */
static struct route_row *row_of(struct route_rows *rows, const char *name)
{
    bool added;
    const struct map_entry *entry = map_add(&rows->indexes, name, strlen(name), &added);
    if (added)
        VEC_PUSH(&rows->all, (struct route_row){.name = name});
    return &rows->all.items[map_index(&rows->indexes, entry)];
}

static void route_rows_release(struct route_rows *rows)
{
    map_release(&rows->indexes);
    VEC_RELEASE(&rows->all);
}

/* Routes come first, and what has none last. */
static int rank_of(const struct route_row *row)
{
    return strcmp(row->name, ROUTE_NONE) == 0 ? 1 : strcmp(row->name, ROUTE_UNKNOWN) == 0 ? 2 : 0;
}

static int costliest_first(const void *left, const void *right)
{
    const struct route_row *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) - rank_of(b);
    if (a->cpu_ns != b->cpu_ns)
        return ORDER_OF(b->cpu_ns, a->cpu_ns);
    if (a->times && b->times && a->times->total_ns != b->times->total_ns)
        return ORDER_OF(b->times->total_ns, a->times->total_ns);
    if (!a->times != !b->times)
        return a->times ? -1 : 1;
    return a->bytes != b->bytes ? ORDER_OF(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

static void gather(struct route_rows *rows, const struct process_analysis *process,
                   const struct route_times *times)
{
    const struct route_costs *costs = &process->routes;
    VEC_FOREACH (each, &costs->cpu.rows) {
        struct route_row *row = row_of(rows, breakdown_name(&costs->cpu, each));
        add_saturating(&row->cpu_ns, each->weight);
        row->samples += each->count;
    }
    for (size_t i = 0;
         process_view_has_routes(process->process, VIEW_ALLOC) && i < costs->allocated.rows.count;
         i++) {
        const struct breakdown_row *each = &costs->allocated.rows.items[i];
        add_saturating(&row_of(rows, breakdown_name(&costs->allocated, each))->bytes, each->weight);
    }
    VEC_FOREACH (route, &times->all)
        row_of(rows, route->route)->times = route;
    VEC_SORT(&rows->all, costliest_first);
}

static void put_routes(struct sheet *sheet, const struct process_analysis *process,
                       const struct route_times *times)
{
    SCOPED(route_rows) rows = {0};
    gather(&rows, process, times);
    bool has_times = process->recorded & ANALYSIS_SERVED;
    bool has_cpu = process_view_has_routes(process->process, VIEW_CPU);
    bool has_bytes = process_view_has_routes(process->process, VIEW_ALLOC);
    const struct column columns[] = {
        {"cpu_us", has_cpu ? "CPU time" : NULL},
        {"cpu_percent", has_cpu ? "Share" : NULL},
        {"cpu_samples", NULL},
        {"allocated_bytes", has_bytes ? "Allocated" : NULL},
        {"count", has_times ? "Count" : NULL},
        {"unfinished", NULL},
        {"client_errors", has_times ? "4xx" : NULL},
        {"server_errors", has_times ? "5xx" : NULL},
        {"p50_us", has_times ? "Median" : NULL},
        {"p99_us", has_times ? "p99" : NULL},
        {"queries_per_request", has_times ? "Queries" : NULL},
        {"route", "Route"},
    };
    sheet_table(sheet, "routes", "By route", columns, COUNT_OF(columns));
    for (size_t i = 0; i < rows.all.count; i++) {
        const struct route_row *row = &rows.all.items[i];
        double percent = percent_of(row->cpu_ns, process->routes.cpu.weight);
        struct route_figures served = route_figures_of(&process->served.log, row->times);
        if (rank_of(row) > 0 ? has_cpu || has_bytes : i < sheet->rows)
            sheet_row(sheet,
                      (struct cell[]){known_if(has_cpu, AS_DURATION(row->cpu_ns)),
                                      known_if(has_cpu, AS_PERCENT(percent)),
                                      known_if(has_cpu, AS_COUNT(row->samples)),
                                      known_if(has_bytes, AS_BYTES(row->bytes)), served.count,
                                      served.unfinished, served.client_errors, served.server_errors,
                                      served.p50, served.p99, served.queries, AS_TEXT(row->name)});
    }
    sheet_end_table(sheet, rows.all.count);
}

static void put_stacks(struct sheet *sheet, const struct model *model,
                       const struct process_analysis *process)
{
    struct breakdown_table table = {&process->routes.cpu, BREAKDOWN_OF_TIME,
                                    .window = process->window};
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_PATH, "stacks",
                        "Hottest stacks: the program's own methods, and what they call");
    if (!process_view_has_routes(process->process, VIEW_ALLOC))
        return;
    table.breakdown = &process->routes.allocated;
    table.unit = BREAKDOWN_OF_BYTES;
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "allocating_methods",
                        "Allocated by method");
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    const struct breakdown *cpu = &process->routes.cpu;
    sheet_line(sheet, "CPU time");
    sheet_figure(sheet, "cpu_us", model->route_filters ? "# in the selection" : "#",
                 known_if(process->process->view_samples[VIEW_CPU] > 0, AS_DURATION(cpu->weight)));
    SCOPED(route_times) times = {0};
    bool has_times = process->recorded & ANALYSIS_SERVED;
    if (has_times) {
        route_times_init(&times, &process->served.log);
        sheet_line(sheet, "Requests");
        request_times_put_count(sheet, &process->served.log, &times);
    }
    put_routes(sheet, process, &times);
    if (has_times)
        request_times_put_calls(sheet, process, &times, CALLS_BY_DEPENDENCY);
    if (has_times && model->route_filters) {
        request_times_put_calls(sheet, process, &times, CALLS_BY_PATTERN);
        request_times_put_slowest(sheet, process, &times);
    }
    if (model->route_filters)
        put_stacks(sheet, model, process);
    else
        sheet_remark(
            sheet,
            has_times
                ? "--route opens a route."
                : "--route opens a route. The profile requests adds counts, times and calls.");
}

const struct report requests_report = {
    .name = "requests",
    .help = "What each route costs; --route opens one.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .usual_rows = USUAL_ROUTES,
    .analysis = ANALYSIS_ROUTES,
    .fill = fill,
    .events = "routes; " ROUTES_ADVICE,
};
