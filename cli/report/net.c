#include "cli/report/report.h"
#include "cli/report/spread.h"

struct operations {
    VEC(const struct net_operation *) all;
};

/* Operations of one kind, or of one kind, target and status. */
struct group {
    const struct net_operation *first;
    struct cell count;
    unsigned doubts;
    uint64_t total_ns;
    struct cell failed, time, p50, p99, longest;
};

static int32_t status_unless(const struct net_operation *operation, enum net_doubt doubt)
{
    return operation->doubts & doubt ? 0 : operation->status;
}

static int64_t target_order(const struct net_operation *operation)
{
    return operation->doubts & NET_DOUBT_TARGET ? -1 : (int64_t)operation->pattern;
}

static int by_status(const void *left, const void *right)
{
    const struct net_operation *a = *(const struct net_operation *const *)left;
    const struct net_operation *b = *(const struct net_operation *const *)right;
    return ORDER_OF(status_unless(a, NET_DOUBT_KIND_OUTCOME),
                    status_unless(b, NET_DOUBT_KIND_OUTCOME));
}

static int by_target(const void *left, const void *right)
{
    const struct net_operation *a = *(const struct net_operation *const *)left;
    const struct net_operation *b = *(const struct net_operation *const *)right;
    if (a->kind != b->kind)
        return ORDER_OF(a->kind, b->kind);
    if (target_order(a) != target_order(b))
        return ORDER_OF(target_order(a), target_order(b));
    return ORDER_OF(status_unless(a, NET_DOUBT_TARGET_OUTCOME),
                    status_unless(b, NET_DOUBT_TARGET_OUTCOME));
}

static int heaviest_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct group *)right)->total_ns,
                    ((const struct group *)left)->total_ns);
}

static struct cell status_cell(int32_t status)
{
    return known_if(status > 0, AS_COUNT((uint64_t)status));
}

/* Takes the operations from `*next` that belong together; they are sorted by_target. */
static struct group take_group(const struct operations *sorted, size_t *next, bool whole_kind)
{
    const struct net_operation *const *first = &sorted->all.items[*next];
    struct group group = {.first = *first};
    SCOPED(spread) times = {0};
    double failed = 0;
    for (; *next < sorted->all.count; ++*next) {
        const struct net_operation *const *operation = &sorted->all.items[*next];
        if (whole_kind ? (*operation)->kind != (*first)->kind : by_target(operation, first) != 0)
            break;
        group.doubts |= (*operation)->doubts;
        if ((*operation)->failed || (*operation)->status >= FIRST_ERROR_STATUS)
            failed += (*operation)->weight;
        spread_add_estimate(&times, net_duration(*operation), (*operation)->weight);
    }
    group.count = estimated_count(times.count);
    group.total_ns = times.sum;
    unsigned of_time = whole_kind ? NET_DOUBT_KIND_TIME : NET_DOUBT_TARGET_TIME;
    unsigned of_outcome = whole_kind ? NET_DOUBT_KIND_OUTCOME : NET_DOUBT_TARGET_OUTCOME;
    group.time = known_if(!(group.doubts & of_time), AS_DURATION(times.sum));
    group.failed = known_if(!(group.doubts & of_outcome), estimated_count(failed));
    group.p50 = known_if(!group.doubts, spread_percentile(&times, 50));
    group.p99 = known_if(!group.doubts, spread_percentile(&times, 99));
    group.longest = known_if(!group.doubts, spread_percentile(&times, 100));
    return group;
}

static void put_kinds(struct sheet *sheet, const struct operations *sorted)
{
    static const struct column columns[] = {
        {"kind", "Kind"},     {"count", "Count"}, {"failed", "Failed"},      {"time_us", "Time"},
        {"p50_us", "Median"}, {"p99_us", "p99"},  {"longest_us", "Longest"},
    };
    sheet_table(sheet, "kinds", "By kind", columns, COUNT_OF(columns));
    for (size_t next = 0; next < sorted->all.count;) {
        struct group group = take_group(sorted, &next, true);
        sheet_row(sheet,
                  (struct cell[]){AS_TEXT(net_kind_name(group.first->kind)), group.count,
                                  group.failed, group.time, group.p50, group.p99, group.longest});
    }
    sheet_end_table(sheet, 0);
}

/* The text needs it only where the targets may lack their statuses. */
static void put_statuses(struct sheet *sheet, const struct net_log *log,
                         const struct operations *sorted)
{
    static const struct column columns[] = {{"status", "Status"}, {"count", "Count"}};
    if (!sheet->object && log->overlapped == 0)
        return;
    sheet_table(sheet, "statuses", "Requests sent, by status", columns, COUNT_OF(columns));
    for (size_t next = 0; next < sorted->all.count;) {
        const struct net_operation *const *items = sorted->all.items;
        size_t first = next;
        double count = 0;
        for (; next < sorted->all.count && by_status(&items[first], &items[next]) == 0; next++)
            count += items[next]->kind == NET_HTTP_CLIENT ? items[next]->weight : 0;
        int32_t status = status_unless(items[first], NET_DOUBT_KIND_OUTCOME);
        if (count > 0)
            sheet_row(sheet, (struct cell[]){status_cell(status), estimated_count(count)});
    }
    sheet_end_table(sheet, 0);
}

static void put_targets(struct sheet *sheet, const struct net_log *log,
                        const struct operations *sorted)
{
    static const struct column columns[] = {
        {"kind", "Kind"},     {"count", "Count"},   {"failed", NULL},
        {"time_us", "Time"},  {"p50_us", "Median"}, {"p99_us", NULL},
        {"longest_us", NULL}, {"status", "Status"}, {"target", "Target"},
    };
    SCOPED_VEC(struct group) groups = {0};
    for (size_t next = 0; next < sorted->all.count;) {
        struct group group = take_group(sorted, &next, false);
        VEC_PUSH(&groups, group);
    }
    VEC_SORT(&groups, heaviest_first);
    sheet_table(sheet, "targets", "By target", columns, COUNT_OF(columns));
    for (size_t i = 0; i < sheet_rows_wanted(sheet, groups.count); i++) {
        const struct group *group = &groups.items[i];
        const struct net_operation *first = group->first;
        sheet_row(sheet,
                  (struct cell[]){
                      AS_TEXT(net_kind_name(first->kind)), group->count, group->failed, group->time,
                      group->p50, group->p99, group->longest,
                      status_cell(status_unless(first, NET_DOUBT_TARGET_OUTCOME)),
                      known_if(target_order(first) >= 0, AS_TEXT(net_log_pattern(log, first)))});
    }
    sheet_end_table(sheet, groups.count);
}

static struct cell step_of(const struct net_operation *request, enum net_kind step)
{
    uint64_t ns = request->step_ns[step - NET_DNS];
    return known_if(ns > 0 && !request->steps_in_doubt, AS_DURATION(ns));
}

static void put_slowest(struct sheet *sheet, const struct net_log *log,
                        const struct operations *slowest, enum net_kind kind, const char *key,
                        const char *title)
{
    bool sent = kind == NET_HTTP_CLIENT;
    const struct column columns[] = {
        {"start_us", "At"},
        {"time_us", "Time"},
        {"failed", sent ? NULL : "Failed"},
        sent ? (struct column){"status", "Status"} : (struct column){0},
        sent ? (struct column){"dns_us", "DNS"} : (struct column){0},
        sent ? (struct column){"connect_us", "Connect"} : (struct column){0},
        sent ? (struct column){"tls_us", "TLS"} : (struct column){0},
        {"target", "Target"},
    };
    size_t total = 0;
    sheet_table(sheet, key, title, columns, COUNT_OF(columns));
    VEC_FOREACH (item, &slowest->all) {
        const struct net_operation *request = *item;
        if (request->kind != kind || request->doubts ||
            total++ >= sheet_rows_wanted(sheet, SIZE_MAX))
            continue;
        sheet_row(sheet, (struct cell[]){
                             AS_MOMENT(request->start_ns), AS_DURATION(net_duration(request)),
                             AS_FLAG(request->failed), status_cell(request->status),
                             step_of(request, NET_DNS), step_of(request, NET_CONNECT),
                             step_of(request, NET_TLS), AS_TEXT(net_log_target(log, request))});
    }
    sheet_end_table(sheet, total);
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    (void)model;
    /* `net` also tells of connections, and is never sampled. */
    bool has_net =
        process->requested & ANALYSIS_NET && !(process->selection && process->selection->trace_id);
    const struct net_log *log = has_net ? &process->net : requests_of(process);
    sheet_line(sheet, "Operations");
    sheet_figure(sheet, "count", "#", AS_COUNT(log->operations.count));
    sheet_figure(sheet, "unfinished", log->unfinished.count ? "and # that never ended" : NULL,
                 AS_COUNT(log->unfinished.count));
    sheet_figure(sheet, "unpaired", log->unpaired ? "and # that cannot be timed" : NULL,
                 AS_COUNT(log->unpaired));
    sheet_figure(sheet, "overlapped", NULL, AS_COUNT(log->overlapped));
    sheet_figure(sheet, "estimated",
                 log->is_estimated
                     ? "in windows of time; the sums and percentiles below are estimates"
                     : NULL,
                 AS_FLAG(log->is_estimated));

    struct operations sorted = {0};
    VEC_FOREACH (operation, &log->operations)
        VEC_PUSH(&sorted.all, operation);
    VEC_SORT(&sorted.all, by_target);
    put_kinds(sheet, &sorted);
    put_targets(sheet, log, &sorted);
    VEC_SORT(&sorted.all, by_status);
    put_statuses(sheet, log, &sorted);
    VEC_SORT(&sorted.all, net_slowest_first);
    put_slowest(sheet, log, &sorted, NET_HTTP_CLIENT, "requests_sent", "Slowest requests sent");
    put_slowest(sheet, log, &sorted, NET_HTTP_SERVER, "requests_served", "Slowest requests served");
    put_slowest(sheet, log, &sorted, NET_SQL, "sql_commands", "Slowest SQL commands");
    VEC_RELEASE(&sorted.all);
    if (log->overlapped > 0)
        sheet_remark(sheet,
                     "The runtime gave one activity id to operations that ran at once. They are\n"
                     "counted, but what depends on which end is whose is left out.");
    if (log->unpaired > 0)
        sheet_remark(sheet,
                     "The profile net records the activity ids that tie a start to its end.");
}

const struct report net_report = {
    .name = "net",
    .help = "HTTP requests with their DNS, connect and TLS time; SQL commands.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_NET,
    .fill = fill,
    .events = "network or database events",
    .profile = "net,database",
};
