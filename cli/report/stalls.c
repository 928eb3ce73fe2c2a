#include <inttypes.h>

#include "cli/analyses/stalls.h"
#include "cli/report/report.h"

enum {
    MOST_STALLS = 1000,
    NAME_COLUMN = 44,
};

static const struct {
    const char *key;
    const char *text;
} causes[CAUSE_COUNT] = {
    [CAUSE_HEAP_WALK] = {"heap_walk", "a tool's heap walk"},
    [CAUSE_GC] = {"gc", "GC pause"},
    [CAUSE_LOCK] = {"lock", "lock"},
    [CAUSE_JIT] = {"jit", "JIT"},
    [CAUSE_POOL] = {"starved_pool", "starved pool"},
    [CAUSE_QUERY] = {"query", "query"},
    [CAUSE_HTTP_CALL] = {"http_call", "HTTP call"},
    [CAUSE_BLOCKED] = {"blocked", "blocked"},
    [CAUSE_READY] = {"waiting_for_cpu", "waiting for a CPU"},
    [CAUSE_RUNNING] = {"running", "running"},
    [CAUSE_THROTTLED] = {"throttled", "CPU throttling"},
    [CAUSE_UNEXPLAINED] = {"unexplained", "unexplained"},
};

/* The causes that have time, the largest first. Returns how many. */
static size_t order_parts(const struct stall *stall, enum cause order[CAUSE_COUNT])
{
    size_t count = 0;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        if (stall->parts[cause].ns < NS_PER_US)
            continue;
        size_t at = count++;
        for (; at > 0 && stall->parts[order[at - 1]].ns < stall->parts[cause].ns; at--)
            order[at] = order[at - 1];
        order[at] = (enum cause)cause;
    }
    return count;
}

static void put_duration(struct sheet *sheet, int width, uint64_t ns)
{
    SCOPED(buf) text = {0};
    cell_put(&text, AS_DURATION(ns));
    sheet_put(sheet, "%*s", width, buf_text(&text));
}

static void put_part(struct sheet *sheet, const struct stall *stall, enum cause cause)
{
    const struct stall_part *part = &stall->parts[cause];
    const char *beside = part->method;
    if (cause == CAUSE_UNEXPLAINED && stall->left_its_thread)
        beside = "(it awaited something)";
    put_duration(sheet, 17, part->ns);
    sheet_put(sheet, " %4.0f%%  %-*s", percent_of(part->ns, window_length(stall->window)),
              beside ? 19 : 0, causes[cause].text);
    sheet_put_name(sheet, beside ? beside : "", NAME_COLUMN);
    sheet_end_line(sheet);
    if (part->target) {
        sheet_put(sheet, "%*s%-19s", NAME_COLUMN - 19, "",
                  part->calls > 1 ? sheet_format(sheet, "%zu, mostly", part->calls) : "");
        sheet_put_name(sheet, part->target, NAME_COLUMN);
        sheet_end_line(sheet);
    }
    if (cause != CAUSE_LOCK || stall->holder == 0)
        return;
    sheet_put(sheet, "%*s%-*s", NAME_COLUMN - 19, "", stall->holder_method ? 19 : 0,
              sheet_format(sheet, "held by %" PRIu64, stall->holder));
    sheet_put_name(sheet, stall->holder_method ? stall->holder_method : "", NAME_COLUMN);
    sheet_end_line(sheet);
}

static void put_stall(struct sheet *sheet, const struct process_analysis *process,
                      const struct stall *stall)
{
    put_duration(sheet, 10, window_length(stall->window));
    sheet_figure(sheet, NULL, "  at #  ", AS_MOMENT(stall->window.from_ns));
    if (stall->request) {
        sheet_put_name(sheet, net_log_target(requests_of(process), stall->request), 30);
        sheet_put(sheet, "%s", stall->request->stopped ? "" : " (not ended)");
    } else if (stall->thread_id == 0) {
        sheet_put(sheet, stall->cause == CAUSE_POOL ? "the thread pool" : "every managed thread");
    } else {
        sheet_put(sheet, "thread %" PRIu64, stall->thread_id);
        sheet_figure(sheet, NULL, "#",
                     AS_STRING(process_thread_name(process->process, stall->thread_id)));
    }
    sheet_end_line(sheet);
    enum cause order[CAUSE_COUNT];
    size_t count = order_parts(stall, order);
    for (size_t i = 0; i < count; i++) {
        if (percent_of(stall->parts[order[i]].ns, window_length(stall->window)) >= 0.5)
            put_part(sheet, stall, order[i]);
    }
}

/* Each part is rounded down, and what is unexplained takes the rest, so the sum is exact. */
static void list_parts(struct sheet *sheet, const struct stall *stall, uint64_t whole_us)
{
    static const struct column columns[] = {
        {"cause", NULL}, {"time_us", NULL}, {"method", NULL}, {"calls", NULL}, {"target", NULL}};
    enum cause order[CAUSE_COUNT];
    size_t count = order_parts(stall, order);
    uint64_t rest_us = whole_us;
    for (size_t i = 0; i < count; i++)
        rest_us -= order[i] == CAUSE_UNEXPLAINED ? 0 : stall->parts[order[i]].ns / NS_PER_US;
    sheet_table(sheet, "parts", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        const struct stall_part *part = &stall->parts[order[i]];
        uint64_t us = order[i] == CAUSE_UNEXPLAINED ? rest_us : part->ns / NS_PER_US;
        sheet_row(sheet, (struct cell[]){
                             AS_TEXT(causes[order[i]].key), AS_COUNT(us), AS_TEXT(part->method),
                             known_if(part->target, AS_COUNT(part->calls)), AS_TEXT(part->target)});
    }
    sheet_end_table(sheet, 0);
}

static void list_stall(struct sheet *sheet, const struct process_analysis *process,
                       const struct stall *stall)
{
    uint64_t us = window_length(stall->window) / NS_PER_US;
    sheet_object(sheet, NULL);
    sheet_value(sheet, "start_us", AS_MOMENT(stall->window.from_ns));
    sheet_value(sheet, "time_us", AS_COUNT(us));
    if (stall->request) {
        const struct net_log *log = requests_of(process);
        char trace_id[NET_TRACE_ID_SIZE];
        sheet_value(sheet, "target", AS_STRING(net_log_target(log, stall->request)));
        sheet_value(sheet, "route", AS_STRING(net_log_pattern(log, stall->request)));
        sheet_value(sheet, "trace_id", AS_TEXT(net_trace_id(stall->request, trace_id)));
    } else {
        sheet_value(sheet, "kind", AS_TEXT(causes[stall->cause].key));
    }
    sheet_value(sheet, "thread", known_if(stall->thread_id != 0, AS_COUNT(stall->thread_id)));
    list_parts(sheet, stall, us);
    sheet_value(sheet, "lock_holder", known_if(stall->holder != 0, AS_COUNT(stall->holder)));
    sheet_value(sheet, "lock_holder_method", AS_TEXT(stall->holder_method));
    sheet_value(sheet, "throttling_is_estimated", AS_FLAG(stall->throttling_is_estimated));
    if (stall->request)
        sheet_value(sheet, "ended", AS_FLAG(stall->request->stopped));
    sheet_end(sheet);
}

static void put_stalls(struct sheet *sheet, const struct process_analysis *process,
                       const struct stalls *stalls, const char *key, const char *title)
{
    if (stalls->all.count > 0)
        sheet_remark(sheet, title);
    sheet_list(sheet, key);
    VEC_FOREACH (stall, &stalls->all)
        (sheet->object ? list_stall : put_stall)(sheet, process, stall);
    sheet_end(sheet);
}

static void put_missing(struct sheet *sheet, const struct process_analysis *process)
{
    unsigned recorded = process->recorded;
    bool native = !process->connected;
    const struct {
        bool known;
        const char *key, *text;
    } sources[] = {
        {native || (recorded & ANALYSIS_NET), "requests",
         "requests and their calls (profile requests)"},
        {native || (recorded & ANALYSIS_GC), "gc", "GC pauses (profile gc-collect)"},
        {native || (recorded & ANALYSIS_CONTENTION), "lock", "locks (profile contention)"},
        {native || process->jit.spans.count > 0 ||
             ((recorded & ANALYSIS_JIT) && process->jit.total.methods == 0),
         "jit", "the JIT's time (profile startup)"},
        {native || ((recorded & ANALYSIS_THREADPOOL) &&
                    (process->spans.has_waits || process->process->has_thread_time)),
         "starved_pool", "waits for a starved pool (profile threadpool)"},
        {process->process->has_thread_time, "waiting_for_cpu",
         "waiting for a CPU, sleeps and I/O (profile thread-time)"},
        {process->process->cpu_samples > 0, "running", "running (profile cpu-sampling)"},
        {recorded & ANALYSIS_CONTAINER, "throttled", "CPU throttling ([container] record)"},
    };
    size_t missing = 0;
    sheet_list(sheet, "not_recorded");
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i].known)
            continue;
        if (missing++ == 0)
            sheet_remark(sheet, "Not recorded, so any such time is unexplained:");
        sheet_value(sheet, NULL, AS_TEXT(sources[i].key));
        sheet_say(sheet, "  %s", sources[i].text);
    }
    sheet_end(sheet);
}

static void put_counts(struct sheet *sheet, const struct process_analysis *process,
                       const struct stalls *requests, const struct stalls *pauses)
{
    const struct net_log *net = requests_of(process);
    uint64_t untimed = 0;
    VEC_FOREACH (operation, &net->operations)
        untimed += operation->kind == NET_HTTP_SERVER && operation->doubts;
    sheet_line(sheet, "Requests");
    sheet_figure(sheet, "request_count", "#",
                 known_if(process->recorded & ANALYSIS_NET, AS_COUNT(requests->total)));
    sheet_figure(sheet, "untimed_request_count", untimed ? "and # that cannot be timed" : NULL,
                 AS_COUNT(untimed));
    sheet_figure(sheet, "sampled", net->is_estimated ? "in the windows that were recorded" : NULL,
                 AS_FLAG(net->is_estimated));
    sheet_line(sheet, "Pauses");
    sheet_figure(sheet, "pause_count", "# of a millisecond or more", AS_COUNT(pauses->total));
    uint64_t waits = process->spans.untimed_waits;
    sheet_figure(sheet, "untimed_wait_count", waits ? "and # for a lock, of unknown length" : NULL,
                 AS_COUNT(waits));
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    size_t limit = MIN(sheet->rows, MOST_STALLS);
    struct stalls requests;
    struct stalls pauses;
    stalls_of_requests(&requests, model, process, limit);
    stalls_of_pauses(&pauses, model, process, limit);
    put_counts(sheet, process, &requests, &pauses);
    put_stalls(sheet, process, &requests, "requests", "Slowest requests");
    put_stalls(sheet, process, &pauses, "pauses", "Worst pauses");
    bool estimated = false;
    VEC_FOREACH (stall, &requests.all)
        estimated |= stall->throttling_is_estimated;
    if (estimated)
        sheet_remark(sheet, "Without the profile thread-time, throttling is an estimate.");
    put_missing(sheet, process);
    stalls_release(&requests);
    stalls_release(&pauses);
}

static bool write_stalls(struct sheet *sheet, struct report_request *request, struct error *error)
{
    if (request->loading.selection.thread)
        return error_set(error, "stalls looks at every thread, so it takes no --thread");
    return report_write_analysis(sheet, request, error);
}

const struct report stalls_report = {
    .name = "stalls",
    .help = "The slowest requests and worst pauses, and where their time went.",
    .flags = TAKES_NUMBER | TAKES_ROUTE,
    .usual_rows = 5,
    .analysis = ANALYSIS_STALLS,
    .fill = fill,
    .events = "requests, pauses or waits",
    .profile = "requests,contention,threadpool,thread-time",
    .write = write_stalls,
};
