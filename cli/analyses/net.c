/*
 * An operation starts and stops on different threads, so its events come in any order. Its activity
 * id ties them together, but the runtime can give one id to many operations.
 */
#include "cli/analyses/net.h"

#include <arpa/inet.h>

#include "cli/analyses/analyses.h"
#include "cli/analyses/net_log.h"
#include "cli/analyses/net_pairing.h"
#include "lib/base/ascii.h"
#include "lib/events/providers.h"
#include "lib/events/request_events.h"

enum {
    HIGHEST_STATUS = 999,
    DEEPEST_STEP = 8, /* how far below its request a step's activity may be */
};

struct net_source {
    const char *provider;
    const char *stem; /* with Start, Stop or Failed, an event's name */
    enum net_kind kind;
};

static const struct net_source sources[] = {
    {"System.Net.Http", "Request", NET_HTTP_CLIENT},
    {HOSTING_PROVIDER, "Request", NET_HTTP_SERVER},
    {"System.Net.NameResolution", "Resolution", NET_DNS},
    {"System.Net.Sockets", "Connect", NET_CONNECT},
    {"System.Net.Security", "Handshake", NET_TLS},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity1", NET_SQL},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity2", NET_SQL},
};

/* What follows the stem; NULL for another event. */
static const char *verb_of(const struct net_source *source, const struct event_kind *kind)
{
    if (source->kind == NET_HTTP_SERVER && strcmp(kind->name, "UnhandledException") == 0)
        return "Failed";
    if (!has_prefix(kind->name, source->stem))
        return NULL;
    const char *verb = kind->name + strlen(source->stem);
    verb += verb[0] == '/';
    bool known = !strcmp(verb, "Start") || !strcmp(verb, "Stop") || !strcmp(verb, "Failed");
    return known ? verb : NULL;
}

/* NULL for a kind of event that is of no use here. */
static const struct net_source *source_of(const struct event_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strcmp(kind->provider, sources[i].provider) == 0 && verb_of(&sources[i], kind))
            return &sources[i];
    }
    return NULL;
}

static bool has_source(const struct event_kind *kind)
{
    return source_of(kind) != NULL;
}

bool net_event_is_served(const struct event_kind *kind)
{
    const struct net_source *source = source_of(kind);
    return source && source->kind == NET_HTTP_SERVER;
}

/* The runtime prints a sockaddr from its third byte: `InterNetwork:16:{0,80,127,0,0,1,...}`. */
static void put_address(struct buf *out, const char *printed)
{
    enum {
        PORT_SIZE = 2,
        IPV6_OFFSET = 6,
        IPV6_END = IPV6_OFFSET + 16
    };
    uint8_t bytes[IPV6_END] = {0};
    size_t count = 0;
    const char *at = strchr(printed, '{');
    while (at && count < sizeof bytes && (*at == '{' || *at == ',')) {
        char *end;
        bytes[count++] = (uint8_t)strtoul(at + 1, &end, 10);
        at = end;
    }
    char address[INET6_ADDRSTRLEN];
    unsigned port = (unsigned)bytes[0] << 8 | bytes[1];
    if (has_prefix(printed, "InterNetworkV6:") && count == IPV6_END)
        buf_printf(out, "[%s]:%u",
                   inet_ntop(AF_INET6, bytes + IPV6_OFFSET, address, sizeof address), port);
    else if (has_prefix(printed, "InterNetwork:") && count >= IPV6_OFFSET)
        buf_printf(out, "%s:%u", inet_ntop(AF_INET, bytes + PORT_SIZE, address, sizeof address),
                   port);
    else
        buf_put_text(out, printed);
}

static void put_target(struct buf *out, enum net_kind kind, const struct event_values *values)
{
    if (kind == NET_HTTP_CLIENT)
        buf_printf(out, "%s://%s:%.0f%s", event_values_text(values, "scheme"),
                   event_values_text(values, "host"), event_values_number(values, "port"),
                   event_values_text(values, "pathAndQuery"));
    else if (kind == NET_HTTP_SERVER)
        buf_printf(out, "%s %s", event_values_text(values, "method"),
                   event_values_text(values, "path"));
    else if (kind == NET_DNS)
        buf_put_text(out, event_values_text(values, "hostNameOrAddress"));
    else if (kind == NET_CONNECT)
        put_address(out, event_values_text(values, "address"));
    else if (kind == NET_SQL)
        buf_put_text(out, event_values_argument(values, "CommandText"));
    else
        buf_put_text(out, event_values_number(values, "isServer") > 0
                              ? "(as the server)"
                              : event_values_text(values, "targetHost"));
}

static void take_start(struct net_log *log, struct net_operation *operation,
                       const struct model_event *event, const struct event_values *values)
{
    buf_clear(&log->text);
    put_target(&log->text, operation->kind, values);
    operation->activity_key = span_key_of_activity(event->raw->activity_id);
    memcpy(operation->parent, event->raw->related_activity_id, sizeof operation->parent);
    net_log_start(log, *operation, event);
}

static void take_event(struct process_analysis *process, const struct model_event *event)
{
    struct net_log *log = &process->net;
    const struct net_source *source = source_of(event->kind);
    struct event_values *values = &process->values;
    event_values_read(values, event);
    process->recorded |= ANALYSIS_NET;
    static const uint8_t no_activity[sizeof event->raw->activity_id];
    const char *verb = verb_of(source, event->kind);
    bool starts = strcmp(verb, "Start") == 0;
    /* Other listeners may be forwarded under the same names. */
    if (source->kind == NET_SQL && !strstr(event_values_text(values, "EventName"), "Command"))
        return;
    if (memcmp(event->raw->activity_id, no_activity, sizeof no_activity) == 0) {
        log->unpaired += starts && event->selected;
        return;
    }
    const struct map_entry *entry =
        map_add(&log->activities, event->raw->activity_id, sizeof no_activity, NULL);
    uint32_t activity = (uint32_t)map_index(&log->activities, entry);
    if (starts) {
        struct net_operation operation = {.kind = source->kind, .activity = activity};
        take_start(log, &operation, event, values);
        return;
    }
    double status = event_values_number(values, "statusCode");
    struct net_end end = {
        .activity = activity,
        .kind = source->kind,
        .time_ns = event->time_ns,
        .thread_id = event->raw->thread_id,
        .status = status > 0 && status <= HIGHEST_STATUS ? (int32_t)status : 0,
        .stops = strcmp(verb, "Stop") == 0,
    };
    VEC_PUSH(&log->ends, end);
}

static int by_activity(const void *left, const void *right)
{
    const struct net_operation *a = left;
    const struct net_operation *b = right;
    return a->activity != b->activity ? ORDER_OF(a->activity, b->activity)
                                      : ORDER_OF(a->start_ns, b->start_ns);
}

/* The last to start before `child` under its parent's id. The operations are by_activity. */
static struct net_operation *parent_of(struct net_log *log, const struct net_operation *child)
{
    const struct map_entry *entry = map_find(&log->activities, child->parent, sizeof child->parent);
    if (!entry)
        return NULL;
    struct net_operation key = {.activity = (uint32_t)map_index(&log->activities, entry),
                                .start_ns = child->start_ns};
    size_t low = 0;
    for (size_t high = log->operations.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_activity(&log->operations.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct net_operation *parent = low > 0 ? &log->operations.items[low - 1] : NULL;
    return parent && parent->activity == key.activity ? parent : NULL;
}

static struct net_operation *ancestor_of(struct net_log *log, const struct net_operation *child,
                                         enum net_kind kind)
{
    struct net_operation *parent = parent_of(log, child);
    for (size_t depth = 1; parent && parent->kind != kind; depth++)
        parent = depth < DEEPEST_STEP ? parent_of(log, parent) : NULL;
    return parent;
}

static void join_to_parent(struct net_log *log, struct net_operation *child)
{
    bool is_call = child->kind == NET_HTTP_CLIENT || child->kind == NET_SQL;
    struct net_operation *parent =
        child->kind == NET_HTTP_SERVER
            ? NULL
            : ancestor_of(log, child, is_call ? NET_HTTP_SERVER : NET_HTTP_CLIENT);
    if (parent && is_call && !parent->doubts && !child->doubts) {
        child->request = parent->id;
    } else if (parent && !is_call && child->stopped) {
        add_saturating(&parent->step_ns[child->kind - NET_DNS], net_duration(child));
        parent->steps_in_doubt |= child->doubts != 0;
    }
}

/* These events tell no routes, but those of the profile `requests` may have, for the same paths. */
static void borrow_routes(struct net_log *log, const struct net_log *served)
{
    SCOPED(map) routes = {0};
    VEC_FOREACH (request, &served->operations) {
        if (request->is_routed)
            map_add_u64(&routes, net_log_intern(log, net_log_target(served, request)), NULL)
                ->value = net_log_intern(log, net_log_pattern(served, request));
    }
    VEC_FOREACH (request, &log->operations) {
        const struct map_entry *route = map_find_u64(&routes, request->target);
        request->is_routed = route && request->kind == NET_HTTP_SERVER;
        request->pattern = route ? (uint32_t)route->value : 0;
    }
}

static bool finish(struct process_analysis *process)
{
    struct net_log *log = &process->net;
    borrow_routes(log, &process->served.log);
    net_log_name(log);
    net_pair(log);
    VEC_SORT(&log->operations, by_activity);
    VEC_FOREACH (operation, &log->operations)
        join_to_parent(log, operation);
    net_log_settle(log, process);
    return process->recorded & (ANALYSIS_NET | ANALYSIS_SERVED);
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    net_log_see_sample(&process->net, sample, false);
}

const struct analyser net_analyser = {
    .needs = ANALYSIS_SERVED,
    .asked_by = {.provider = "System.Net.Http"},
    .events = {{take_event, .wants = has_source}},
    .views = VIEW_BIT(VIEW_CPU),
    .take_sample = take_sample,
    .finish = finish,
};

const char *net_kind_name(enum net_kind kind)
{
    static const char *const names[NET_KIND_COUNT] = {"http_client", "http_server", "dns",
                                                      "connect",     "tls",         "sql"};
    return names[kind];
}
