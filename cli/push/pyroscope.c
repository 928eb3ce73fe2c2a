#include "cli/push/pyroscope.h"

#include <jansson.h>
#include <zlib.h>

#include "cli/base/text.h"
#include "cli/push/names.h"

#define CALL "/push.v1.PusherService/Push"

/* Of push.proto and types.proto, by message. */
enum {
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    LABEL_NAME = 1,
    LABEL_VALUE = 2,
    SAMPLE_PROFILE = 1,
    SAMPLE_ID = 2,
};

/* The server takes 30 labels by default. Five more are ours, and a program may set eight. */
enum {
    MOST_LABELS = 17,
    PROGRAMS_LABELS = 8,
    MOST_ROUTES = 200, /* each is a series for each type and process, of 5000 by default */
    LONGEST_LABEL = 1024,
};

enum {
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_TOO_LARGE = 413,
    STATUS_EXHAUSTED = 429,
};

/* Those that Pyroscope's own .NET client uses, so that dashboards carry over. */
static const struct {
    const char *metric;
    const char *type;
} kinds[VIEW_COUNT] = {
    [VIEW_CPU] = {"process_cpu", "cpu"},
    [VIEW_WALL] = {"wall", "wall"},
    [VIEW_ALLOC] = {"alloc", "alloc_size"},
    [VIEW_EXCEPTIONS] = {"exception", "exception"},
    [VIEW_CONTENTION] = {"lock", "lock_time"},
    [VIEW_LIVE] = {"heap", "inuse_space"},
    /* It has none for native memory, so these two are named as by the clients for Go and Rust. */
    [VIEW_NATIVE_LIVE] = {"memory", "inuse_space"},
    [VIEW_NATIVE_ALLOC] = {"memory", "alloc_space"},
};

static bool is_plain_text(const char *text)
{
    SCOPED(buf) visible = {0};
    text_put_visible(&visible, text);
    return strcmp(buf_text(&visible), text) == 0;
}

bool pyroscope_set_label(struct pyroscope *server, struct span name, const char *value,
                         struct error *error)
{
    struct buf plain = {0};
    names_put_plain(&plain, name);
    bool is_valid =
        plain.size == name.size && name.at[0] != '_' && memcmp(plain.data, name.at, name.size) == 0;
    buf_release(&plain);
    if (!is_valid || name.size > LONGEST_LABEL)
        return error_set(error, "'%.*s' is not a label's name: a letter, then letters, digits or _",
                         SPAN_SHOWN(name));
    if (strlen(value) > LONGEST_LABEL || !is_plain_text(value))
        return error_set(error, "the label %.*s must be plain text of at most %d bytes",
                         SPAN_SHOWN(name), LONGEST_LABEL);
    map_add(&server->labels, name.at, name.size, NULL)->pointer = (char *)value;
    return server->labels.count <= MOST_LABELS ||
           error_set(error,
                     "over the limit of %d labels, which includes hostname, pod and the like",
                     MOST_LABELS);
}

struct sample_labeller pyroscope_labeller(const struct pyroscope *server)
{
    return (struct sample_labeller){
        .without_route = map_find(&server->labels, ROUTE_LABEL, strlen(ROUTE_LABEL)),
        .without_span = map_find(&server->labels, SPAN_LABEL, strlen(SPAN_LABEL)),
        .most_labels = PROGRAMS_LABELS + MOST_LABELS - server->labels.count,
        .most_routes = MOST_ROUTES,
    };
}

bool pyroscope_set_address(struct pyroscope *server, const char *url, const char *tenant,
                           struct error *error)
{
    const char *host = strncasecmp(url, "http://", strlen("http://")) == 0 ||
                               strncasecmp(url, "https://", strlen("https://")) == 0
                           ? strchr(url, '/') + 2
                           : "";
    size_t host_size = strcspn(host, "/");
    if (strchr(url, '@'))
        return error_set(error, "every process could read a password in --server; use --user, with "
                                "--password-file or SELFTRACE_PUSH_PASSWORD");
    if (host_size == 0 || strpbrk(url, " ?#") || !is_plain_text(url))
        return error_set(error, "--server is like http://pyroscope:4040 or https://HOST/PREFIX");
    if (tenant && !is_plain_text(tenant))
        return error_set(error, "--tenant must be plain text");
    size_t size = strlen(url);
    while (url[size - 1] == '/')
        size--;
    buf_printf(&server->url, "%.*s" CALL, (int)size, url);
    if (tenant)
        buf_printf(&server->tenant_header, "X-Scope-OrgID: %s", tenant);
    return true;
}

bool pyroscope_open(struct pyroscope *server, struct error *error)
{
    const char *headers[COUNT_OF(server->headers)] = {
        "Content-Type: application/proto", "Connect-Protocol-Version: 1",
        "Expect:", server->tenant_header.size > 0 ? buf_text(&server->tenant_header) : NULL};
    memcpy(server->headers, headers, sizeof headers);
    server->http.headers = server->headers;
    server->http.url = buf_text(&server->url);
    server->client = http_client_new(&server->http, error);
    return server->client != NULL;
}

static void put_label(struct buf *series, const char *name, const char *value)
{
    SCOPED(buf) label = {0};
    SCOPED(buf) text = {0};
    buf_put_text(&text, name);
    protobuf_put_bytes(&label, LABEL_NAME, &text);
    buf_put_text(&text, value);
    protobuf_put_bytes(&label, LABEL_VALUE, &text);
    protobuf_put_bytes(series, SERIES_LABEL, &label);
}

static void put_labels(struct buf *series, const struct map *labels, const char *metric,
                       const struct chunk_name *source)
{
    /* Without it, workers that start in one millisecond are taken for copies of one another. */
    char pid[16];
    snprintf(pid, sizeof pid, "%u", source->process_id);
    const char *const usual[][2] = {
        {"service_name", source->program}, {"program", source->program}, {"pid", pid}};
    put_label(series, "__name__", metric);
    /* Otherwise the server takes some types for totals since the start, and subtracts. */
    put_label(series, "__delta__", "false");
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (!map_find(labels, usual[i][0], strlen(usual[i][0])))
            put_label(series, usual[i][0], usual[i][1]);
    }
    MAP_FOREACH (entry, labels) {
        if (*(const char *)entry->pointer)
            put_label(series, map_key(labels, entry), entry->pointer);
    }
}

/* A UUID of version 8, whose bits are ours to choose. Two kinds of checksum make 96 of them. */
static void put_id(struct buf *out, const char *identity)
{
    uint64_t mixed = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (const char *at = identity; *at; at++)
        mixed = (mixed ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
    buf_printf(out, "%08lx-%04x-8000-8000-%012llx",
               crc32(0, (const Bytef *)identity, (uInt)strlen(identity)), (unsigned)(mixed >> 48),
               (unsigned long long)(mixed << 16 >> 16));
}

void pyroscope_put_request(struct buf *out, const struct pyroscope *server,
                           struct pprof_profile profile, const struct chunk_name *source,
                           const char *identity)
{
    SCOPED(buf) name = {0};
    SCOPED(buf) series = {0};
    SCOPED(buf) sample = {0};
    SCOPED(buf) bytes = {0};
    names_put_plain(&name, span_of(view_names[profile.view]));
    const char *metric = kinds[profile.view].metric;
    profile.type = metric ? kinds[profile.view].type : buf_text(&name);
    profile.has_period_type = true;
    put_labels(&series, &server->labels, metric ? metric : "perf", source);
    pprof_encode(&profile, &bytes);
    protobuf_put_bytes(&sample, SAMPLE_PROFILE, &bytes);
    put_id(&bytes, identity);
    protobuf_put_bytes(&sample, SAMPLE_ID, &bytes);
    protobuf_put_bytes(&series, SERIES_SAMPLE, &sample);
    protobuf_put_bytes(out, REQUEST_SERIES, &series);
}

enum delivery pyroscope_judge(struct http_exchange *exchange, struct error *error)
{
    long status = exchange->status;
    if (status / 100 == 2)
        return DELIVERY_DONE;
    const char *code = "";
    const char *message = buf_text(&exchange->reply);
    if (status == 0) {
        error_set(error, "%s", message);
        return DELIVERY_FAILED;
    }
    json_t *fault = json_loads(message, 0, NULL);
    json_unpack(fault, "{s?s s?s}", "code", &code, "message", &message);
    /* Only its words tell this from the rate limit, and no wait makes room for a series. */
    bool has_no_series = status == STATUS_EXHAUSTED && strstr(message, "active series limit");
    /* A proxy's 400 is about the set-up and not the profile, so only the server's own is final. */
    bool is_final = has_no_series || status == STATUS_TOO_LARGE ||
                    (status == STATUS_BAD_REQUEST && strcmp(code, "invalid_argument") == 0);
    bool is_denied = status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN;
    error_set(error, "HTTP %ld%s%s%.*s", status,
              is_denied       ? " (check the token or password, and the tenant)"
              : has_no_series ? " (--label pid= or route= makes fewer series)"
                              : "",
              message[0] ? ": " : "", (int)MIN(strcspn(message, "\r\n"), 400), message);
    json_decref(fault);
    return is_final ? DELIVERY_REFUSED : DELIVERY_FAILED;
}

void pyroscope_release(struct pyroscope *server)
{
    http_client_free(server->client);
    map_release(&server->labels);
    buf_release(&server->url);
    buf_release(&server->tenant_header);
}
