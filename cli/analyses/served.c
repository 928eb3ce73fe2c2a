/* lib/events/request_events.h says what the events hold. They come in any order. */
#include "cli/analyses/served.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/analyses/analyses.h"
#include "cli/analyses/http_status.h"
#include "cli/analyses/net_log.h"
#include "cli/analyses/net_pairing.h"
#include "cli/analyses/templates.h"
#include "cli/trace/redact.h"
#include "lib/base/ascii.h"
#include "lib/events/request_events.h"
#include "lib/events/selftrace_events.h"

enum {
    SWITCHING_PROTOCOLS = 101,
    NOT_FOUND = 404,
    NS_PER_TICK = 100,
    /* How many of a trace id's requests are looked at for the one that made a call. */
    MOST_OF_A_TRACE = 64,
};

enum step {
    STEP_START,
    STEP_ROUTE,
    STEP_STOP,
    STEP_FAIL,
};

/* Routing has found the endpoint of the request that has one of these Activities. */
struct routing {
    int64_t time_ns; /* first, for order_by_time */
    uint32_t activity, parent;
    uint32_t path; /* its template */
};

static const struct meaning {
    const char *name_end;
    enum net_kind kind;
    enum step step;
} meanings[] = {
    {SERVED_EVENT ".Start", NET_HTTP_SERVER, STEP_START},
    {ROUTED_EVENT, NET_HTTP_SERVER, STEP_ROUTE},
    {SERVED_EVENT ".Stop", NET_HTTP_SERVER, STEP_STOP},
    {SENT_EVENT ".Start", NET_HTTP_CLIENT, STEP_START},
    {SENT_EVENT ".Stop", NET_HTTP_CLIENT, STEP_STOP},
    {EF_COMMAND_EVENT "Executing", NET_SQL, STEP_START},
    {EF_COMMAND_EVENT "Executed", NET_SQL, STEP_STOP},
    {EF_COMMAND_EVENT "Canceled", NET_SQL, STEP_FAIL},
    {EF_COMMAND_EVENT "Error", NET_SQL, STEP_FAIL},
    {".WriteCommandBefore", NET_SQL, STEP_START},
    {".WriteCommandAfter", NET_SQL, STEP_STOP},
    {".WriteCommandError", NET_SQL, STEP_FAIL},
    /* A driver's own Activities. These are the names of the events that forward them. */
    {"ActivityStart", NET_SQL, STEP_START},
    {"ActivityStop", NET_SQL, STEP_STOP},
};

static const struct meaning *meaning_of(const char *name)
{
    size_t size = strlen(name);
    for (const struct meaning *each = meanings; each < meanings + COUNT_OF(meanings); each++) {
        size_t end = strlen(each->name_end);
        if (size >= end && strcmp(name + size - end, each->name_end) == 0)
            return each;
    }
    return NULL;
}

static uint32_t activity_of(struct net_log *log, const char *key)
{
    return (uint32_t)map_index(&log->activities, map_add(&log->activities, key, strlen(key), NULL));
}

/* Of `00-TRACE-SPAN-01`. An id of the older form has no trace, and stands for itself. */
static uint64_t read_id(struct net_log *log, const char *id, uint64_t trace_id[2])
{
    char high[17], low[17], span[17];
    if (sscanf(id, "%*2[0-9a-f]-%16[0-9a-f]%16[0-9a-f]-%16[0-9a-f]", high, low, span) != 3)
        return id[0] ? activity_of(log, id) + UINT64_C(1) : 0;
    trace_id[0] = strtoull(high, NULL, 16);
    trace_id[1] = strtoull(low, NULL, 16);
    return strtoull(span, NULL, 16);
}

/* A driver that tells of its commands does so on the thread on which Entity Framework just did. */
static void note_repeat(struct served *served, struct net_operation *query)
{
    struct map_entry *last = map_add_u64(&served->last_of_ef, query->start_thread, NULL);
    if (!query->is_of_ef && last->value != 0) {
        struct net_operation *of_ef = &served->log.operations.items[last->value - 1];
        if (of_ef->trace_id[1] == query->trace_id[1])
            of_ef->repeated_ns = query->start_ns;
        if (of_ef->repeated_ns != 0 && net_log_target(&served->log, query)[0] == '\0')
            query->target = of_ef->target;
    }
    last->value = query->is_of_ef ? query->id : 0;
}

static void take_start(struct served *served, const struct model_event *event,
                       const struct event_values *values, struct net_operation operation)
{
    struct net_log *log = &served->log;
    const char *own = event_values_argument(values, "A");
    bool has_own = operation.kind != NET_SQL || strcmp(event->kind->name, "Event") != 0;
    operation.span_id =
        read_id(log, has_own ? event_values_argument(values, "K") : own, operation.trace_id);
    operation.parent_span_id = read_id(log, event_values_argument(values, "P"), operation.trace_id);
    operation.activity_key = span_key_of_request(operation.span_id);
    operation.may_last = strcmp(event_values_argument(values, "W"), "True") == 0 ||
                         strcmp(event_values_argument(values, "M"), "CONNECT") == 0;
    buf_clear(&log->text);
    if (operation.kind == NET_HTTP_SERVER)
        buf_printf(&log->text, "%s ", event_values_argument(values, "M"));
    else if (operation.kind == NET_HTTP_CLIENT)
        buf_printf(&log->text, "%s://%s", event_values_argument(values, "C"),
                   event_values_argument(values, "H"));
    buf_put_text(&log->text, event_values_argument(values, operation.kind == NET_SQL ? "Q" : "U"));
    struct net_operation *started = net_log_start(log, operation, event);
    if (operation.kind == NET_SQL)
        note_repeat(served, started);
}

/* The tags are printed as `[name, value],[name, value]`. Their names differ by version. */
static uint32_t query_in_tags(struct net_log *log, const char *tags)
{
    const char *text = strstr(tags, "[db.query.text, ");
    text = text ? text : strstr(tags, "[db.statement, ");
    if (!text)
        return 0;
    text = strchr(text, ' ') + 1;
    const char *end = text;
    while ((end = strstr(end, "],[")) && !has_prefix(end, "],[db.") &&
           !has_prefix(end, "],[net.") && !has_prefix(end, "],[server.") &&
           !has_prefix(end, "],[error.") && !has_prefix(end, "],[otel."))
        end++;
    buf_clear(&log->text);
    buf_put(&log->text, text, end ? (size_t)(end - text) : strlen(text) - (*text != '\0'));
    return 1 + net_log_intern(log, buf_text(&log->text));
}

static void take_end(struct net_log *log, const struct event_values *values, struct net_end end,
                     bool failed)
{
    const char *status = event_values_argument(values, "S");
    end.status = end.kind == NET_SQL ? 0 : http_status_parse(status);
    end.target = query_in_tags(log, event_values_argument(values, "G"));
    if (failed || (end.kind == NET_SQL ? strcmp(status, "Error") == 0 : end.status == 0))
        VEC_PUSH(&log->ends, end);
    end.stops = true;
    VEC_PUSH(&log->ends, end);
}

static void take_routing(struct served *served, const struct event_values *values,
                         struct routing routing)
{
    struct net_log *log = &served->log;
    buf_clear(&log->text);
    template_of_routed_path(&log->text, event_values_argument(values, "U"),
                            event_values_argument(values, "V"));
    routing.path = net_log_intern(log, buf_text(&log->text));
    routing.parent = activity_of(log, event_values_argument(values, "P"));
    VEC_PUSH(&served->routings, routing);
}

static void take_event(struct process_analysis *process, const struct model_event *event)
{
    struct net_log *log = &process->served.log;
    struct event_values *values = &process->values;
    event_values_read(values, event);
    const char *name = event_values_text(values, "EventName");
    const char *key = event_values_argument(values, "K");
    const struct meaning *meaning = meaning_of(name[0] ? name : event->kind->name);
    process->served.is_redacted |= strcmp(event_values_argument(values, "U"), REDACTED_TEXT) == 0;
    if (!meaning || !key[0] ||
        has_prefix(event_values_text(values, "ActivityName"), CONNECT_ACTIVITY))
        return;
    process->recorded |= ANALYSIS_SERVED;
    bool is_of_ef = strcmp(event_values_text(values, "SourceName"), EF_SOURCE) == 0;
    if (process->wanted & ANALYSIS_STALLS && meaning->step != STEP_ROUTE && !is_of_ef)
        span_log_add_turn(process, event);
    uint32_t activity = activity_of(log, key);
    const char *ticks = event_values_argument(values, "D");
    if (ticks[0]) { /* it had no event of its own start */
        struct model_event start = *event;
        start.time_ns -= (int64_t)MIN(strtoull(ticks, NULL, 10),
                                      (uint64_t)MAX(event->time_ns, 0) / NS_PER_TICK) *
                         NS_PER_TICK;
        take_start(&process->served, &start, values,
                   (struct net_operation){.kind = meaning->kind, .activity = activity});
    }
    if (meaning->step == STEP_START)
        take_start(&process->served, event, values,
                   (struct net_operation){
                       .kind = meaning->kind, .activity = activity, .is_of_ef = is_of_ef});
    else if (meaning->step == STEP_ROUTE)
        take_routing(&process->served, values,
                     (struct routing){event->time_ns, .activity = activity});
    else
        take_end(log, values,
                 (struct net_end){activity, meaning->kind, event->time_ns,
                                  .thread_id = event->raw->thread_id},
                 meaning->step == STEP_FAIL);
}

static bool is_forwarded(const struct event_kind *kind)
{
    return strcmp(kind->name, "Event") == 0 || meaning_of(kind->name);
}

static void take_window(struct process_analysis *process, const struct model_event *event)
{
    process->recorded |= ANALYSIS_SERVED;
    request_windows_take(&process->served.windows, event);
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    const struct request_windows *windows = &process->served.windows;
    net_log_see_sample(&process->served.log, sample,
                       windows->is_told ? windows->goes_on : process->recorded & ANALYSIS_SERVED);
}

static void set_route(struct net_log *log, struct net_operation *request, const char *path)
{
    const char *target = net_log_target(log, request);
    buf_clear(&log->text);
    buf_printf(&log->text, "%.*s %s", (int)strcspn(target, " "), target, path);
    request->pattern = net_log_intern(log, buf_text(&log->text));
    request->is_routed = true;
}

/* The first holds: a request that fails may be routed again, to a page for errors. */
static void route_requests(struct served *served)
{
    struct net_log *log = &served->log;
    SCOPED(map) requests = {0};
    VEC_FOREACH (operation, &log->operations) {
        if (operation->kind == NET_HTTP_SERVER)
            map_add_u64(&requests, operation->activity, NULL)->pointer = operation;
    }
    VEC_SORT(&served->routings, order_by_time);
    VEC_FOREACH (routing, &served->routings) {
        const struct map_entry *entry = map_find_u64(&requests, routing->activity);
        entry = entry ? entry : map_find_u64(&requests, routing->parent);
        struct net_operation *request = entry ? entry->pointer : NULL;
        if (request && !request->is_routed)
            set_route(log, request, net_log_text(log, routing->path));
    }
    VEC_FOREACH (request, &log->operations) {
        if (request->kind == NET_HTTP_SERVER && !request->is_routed && request->status == NOT_FOUND)
            set_route(log, request, "(not found)");
        /* Many clients offer an upgrade that is never taken. */
        if (request->stopped && request->status != SWITCHING_PROTOCOLS &&
            !has_prefix(net_log_target(log, request), "CONNECT "))
            request->may_last = false;
    }
}

static bool runs_at(const struct net_operation *request, int64_t time_ns)
{
    return !request->stopped || request->stop_ns >= time_ns;
}

/*
 * A call knows its Activity and that one's parent. Below more of the program's own Activities,
 * it belongs to the request of its trace id that was running, if only one was.
 */
static void join_calls(struct net_log *log)
{
    SCOPED(map) by_span = {0};
    SCOPED(map) last_of_trace = {0};
    SCOPED(map) earlier_of_trace = {0}; /* by a request's id */
    VEC_SORT(&log->operations, net_earliest_first);
    VEC_FOREACH (each, &log->operations) {
        struct map_entry *last =
            map_add(&last_of_trace, each->trace_id, sizeof each->trace_id, NULL);
        if (each->kind == NET_HTTP_SERVER) {
            map_add_u64(&by_span, each->span_id, NULL)->pointer = each;
            map_add_u64(&earlier_of_trace, each->id, NULL)->pointer = last->pointer;
            last->pointer = each->trace_id[0] || each->trace_id[1] ? each : NULL;
            continue;
        }
        const struct map_entry *own = map_find_u64(&by_span, each->span_id);
        own = own ? own : map_find_u64(&by_span, each->parent_span_id);
        const struct net_operation *request = own ? own->pointer : last->pointer;
        size_t running = 0;
        for (size_t i = 0; request && i < MOST_OF_A_TRACE; i++) {
            if (runs_at(request, each->start_ns))
                each->request = running++ == 0 ? request->id : 0;
            request = own ? NULL : map_find_u64(&earlier_of_trace, request->id)->pointer;
        }
    }
}

/* Returns whether any of Entity Framework's are left. */
static bool drop_repeats(struct net_log *log)
{
    size_t kept = 0;
    bool has_ef = false;
    VEC_FOREACH (operation, &log->operations) {
        if (operation->repeated_ns != 0 && runs_at(operation, operation->repeated_ns))
            continue;
        has_ef |= operation->is_of_ef && operation->stopped;
        log->operations.items[kept++] = *operation;
    }
    log->operations.count = kept;
    return has_ef;
}

/* Its requests share the one route that its samples have, and their ids are made up. */
static void name_redacted(struct net_log *log)
{
    VEC_FOREACH (operation, &log->operations) {
        operation->trace_id[0] = operation->trace_id[1] = 0;
        /* A query's text is unknown, so none may pass for a repeat of another. */
        operation->pattern = operation->target =
            net_log_intern(log, operation->kind == NET_SQL ? "" : REDACTED_TEXT);
        if (operation->kind != NET_SQL)
            operation->dependency = operation->pattern;
    }
}

static bool finish(struct process_analysis *process)
{
    struct served *served = &process->served;
    struct net_log *log = &served->log;
    net_pair(log);
    bool has_ef = drop_repeats(log);
    route_requests(served);
    net_log_name(log);
    join_calls(log);
    if (served->is_redacted)
        name_redacted(log);
    request_windows_weigh(&served->windows, log, process->window, has_ef);
    net_log_settle(log, process);
    if (process->model->route_filters && (served->is_redacted || !process->selection))
        process->recorded &= ~(unsigned)ANALYSIS_SERVED;
    return false;
}

const struct analyser served_analyser = {
    .events = {{take_event, .provider = DIAGNOSTIC_SOURCE_PROVIDER, .wants = is_forwarded},
               {take_window, .provider = SELFTRACE_PROVIDER, .name = "RequestWindow"}},
    .views = VIEW_BIT(VIEW_CPU),
    .take_sample = take_sample,
    .finish = finish,
};

void served_release(struct served *served)
{
    net_log_release(&served->log);
    VEC_RELEASE(&served->windows.all);
    VEC_RELEASE(&served->windows.tallies);
    VEC_RELEASE(&served->routings);
    map_release(&served->last_of_ef);
}
