#include "cli/analyses/growth_finding.h"

#include "cli/model/contexts.h"
#include "lib/base/ascii.h"
#include "lib/base/bytes.h"

#define MB 1e6
#define HOUR_S 3600.0

/* The innermost function that is no means of allocating, below the method to blame. */
static const char *native_function(const struct model *model, uint32_t stack, const char *method)
{
    static const char *const means[] = {"libc.", "ld-musl", "libstdc++", "libc++"};
    size_t depth;
    const uint32_t *functions = model_stack(model, stack, &depth);
    const char *outermost = NULL;
    while (depth-- > 0 && model_function_name(model, functions[depth]) != method) {
        if (model_function_kind(model, functions[depth]) != CODE_NATIVE)
            continue;
        outermost = model_function_name(model, functions[depth]);
        bool is_means = false;
        for (size_t i = 0; i < COUNT_OF(means); i++)
            is_means |= has_prefix(outermost, means[i]);
        if (!is_means)
            break;
    }
    return outermost;
}

/* Of the method's stacks, the heaviest tells the native function, and the route if it has most. */
static void add_details(const struct model *model, const struct live_kept *kept,
                        const struct breakdown *gains, enum live_kind kind, struct measure *measure)
{
    SCOPED(breakdown) own = {0};
    VEC_FOREACH (row, &gains->rows)
        if (stack_blamed_name(model, row->stack) == measure->method)
            breakdown_add(&own, row->stack, breakdown_name(gains, row), "", row->weight);
    struct breakdown_groups routes;
    breakdown_group(&own, model, BREAKDOWN_BY_NAME, &routes);
    const struct breakdown_row *heaviest = routes.rows.items;
    if (kind == LIVE_NATIVE)
        measure->target = native_function(model, heaviest->stack, measure->method);
    const char *route = breakdown_name(&own, heaviest);
    VEC_FOREACH (row, &kept->origins.rows) /* whose copy of the name lasts */
        if (percent_of(heaviest->weight, own.weight) >= 80 && strcmp(route, ROUTE_NONE) != 0 &&
            strcmp(route, ROUTE_UNKNOWN) != 0 &&
            strcmp(breakdown_name(&kept->origins, row), route) == 0)
            measure->route = breakdown_name(&kept->origins, row);
    VEC_RELEASE(&routes.rows);
}

static bool blame_gains(const struct model *model, const struct process_analysis *process,
                        enum live_kind kind, struct window window, double least_bytes,
                        struct measure *measure)
{
    const struct live_kept *kept = &process->live.of[kind];
    SCOPED(breakdown) gains = {0};
    live_gains(kept, model, live_step_at(process->window, window.from_ns),
               live_step_at(process->window, window.to_ns), &gains);
    uint64_t bytes;
    breakdown_blame(&gains, model, &measure->method, &bytes);
    if (!measure->method || (double)bytes < least_bytes) {
        measure->method = NULL;
        return false;
    }
    measure->blamed = &kept->by_type;
    measure->memory = live_kind_names[kind];
    measure->line = breakdown_blamed_line(&gains, model, measure->method);
    add_details(model, kept, &gains, kind, measure);
    return true;
}

bool blame_keeper(const struct model *model, const struct process_analysis *process,
                  enum live_kind kind, struct window window, struct measure *measure)
{
    return blame_gains(model, process, kind, window, 10 * MB, measure);
}

struct forecast {
    const char *what; /* NULL where there is no limit to reach */
    double limit;
    double seconds; /* from the last reading on */
};

static struct forecast forecast_of(const struct process_analysis *process, enum live_kind kind)
{
    const struct container_log *log = &process->container;
    uint64_t limit = container_log_last(log, SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES);
    uint64_t used = container_log_last(log, SELFTRACE_GAUGE_WORKING_SET_BYTES);
    const struct growth *managed = &process->growths.of[LIVE_MANAGED];
    const struct growth *native = &process->growths.of[LIVE_NATIVE];
    double rate = (managed->found ? managed->resident_per_second : 0) +
                  (native->found ? native->resident_per_second : 0);
    if (!gauge_is_a_limit(limit) || !gauge_is_known(used) || rate <= 0)
        return (struct forecast){0};
    struct forecast whole = {"memory", (double)limit, ((double)limit - (double)used) / rate};
    struct forecast heap = {"heap's default", HEAP_SHARE_OF_LIMIT * (double)limit, whole.seconds};
    if (kind == LIVE_MANAGED && managed->to_bytes < heap.limit)
        heap.seconds =
            (heap.limit - managed->to_bytes) / managed->bytes_per_second -
            (double)time_between(managed->window.to_ns, process->window.to_ns) / NS_PER_S;
    return heap.seconds < whole.seconds ? heap : whole;
}

static void put_span(struct buf *text, double seconds)
{
    if (seconds < 120)
        buf_printf(text, "%.0f s", MAX(seconds, 1));
    else if (seconds < 2 * HOUR_S)
        buf_printf(text, "%.0f minutes", seconds / 60);
    else if (seconds < 48 * HOUR_S)
        buf_printf(text, "%.0f hours", seconds / HOUR_S);
    else
        buf_printf(text, "%.0f days", seconds / 24 / HOUR_S);
}

static struct bytes_text text_of(double bytes)
{
    return bytes_text((uint64_t)MIN(bytes, 0x1p63));
}

static bool measure_growth(const struct model *model, const struct process_analysis *process,
                           enum live_kind kind, struct measure *measure)
{
    const struct growth *growth = &process->growths.of[kind];
    if (!growth->found)
        return false;
    double bytes = growth->to_bytes - growth->from_bytes;
    measure->value = bytes / MB;
    measure->memory = live_kind_names[kind];
    SCOPED(buf) text = {0};
    buf_printf(&text, "%s memory grows by %s a minute, from %s to %s in ",
               kind == LIVE_NATIVE ? "Native" : "Live managed",
               text_of(60 * growth->bytes_per_second).text, text_of(growth->from_bytes).text,
               text_of(growth->to_bytes).text);
    put_span(&text, (double)window_length(growth->window) / NS_PER_S);
    struct forecast forecast = forecast_of(process, kind);
    if (forecast.what) {
        buf_printf(&text, ". The %s limit of %s is about ", forecast.what,
                   text_of(forecast.limit).text);
        put_span(&text, forecast.seconds);
        buf_put_text(&text, " away");
    }
    measure->severe = forecast.what && forecast.seconds < HOUR_S;

    /* A reading that shows a collection's result comes up to a flush after it. */
    struct window window = growth->window;
    window.to_ns += kind == LIVE_MANAGED ? MIN((int64_t)NS_PER_S, INT64_MAX - window.to_ns) : 0;
    bool recorded = process->live.of[kind].recorded;
    if (recorded && !blame_gains(model, process, kind, window, bytes / 10, measure)) {
        measure->blames_none = true;
        buf_put_text(&text, ". No one method accounts for it");
    }
    uint64_t allocated;
    if (!recorded && kind == LIVE_MANAGED)
        breakdown_blame(&process->allocations.all, model, &measure->method, &allocated);
    if (!recorded && measure->method) {
        measure->blamed = &process->allocations.all;
        measure->line = breakdown_blamed_line(measure->blamed, model, measure->method);
        buf_put_text(&text,
                     ". The method only allocates most: --profile live-heap tells who keeps");
    }
    return SAY(measure, "%s.", buf_text(&text));
}

bool managed_heap_growth(const struct model *model, const struct process_analysis *process,
                         struct measure *measure)
{
    return measure_growth(model, process, LIVE_MANAGED, measure);
}

bool native_heap_growth(const struct model *model, const struct process_analysis *process,
                        struct measure *measure)
{
    return measure_growth(model, process, LIVE_NATIVE, measure);
}
