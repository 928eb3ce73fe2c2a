/* One process's HTTP requests, DNS lookups, connections, TLS handshakes and SQL commands. */
#pragma once

#include "cli/analyses/event_values.h"
#include "cli/model/window.h"

enum net_kind {
    NET_HTTP_CLIENT,
    NET_HTTP_SERVER,
    NET_DNS, /* this and the next two are the steps of making a connection */
    NET_CONNECT,
    NET_TLS,
    NET_SQL,
    NET_KIND_COUNT,
};

#define FIRST_ERROR_STATUS 400
#define NET_STEP_COUNT (NET_TLS - NET_DNS + 1)

/*
 * Operations that are open at once under one activity id get their ends in the order of their
 * starts, which is a guess. These say which figures would depend on the guess.
 */
enum net_doubt {
    NET_DOUBT_OWN = 1 << 0, /* its own time and outcome; set with any other */
    NET_DOUBT_KIND_TIME = 1 << 1,
    NET_DOUBT_KIND_OUTCOME = 1 << 2,
    NET_DOUBT_TARGET_TIME = 1 << 3,
    NET_DOUBT_TARGET_OUTCOME = 1 << 4,
    NET_DOUBT_TARGET = 1 << 5, /* whether it, or one with another target, ended */
};

/* A Stop or a Failed event. */
struct net_end {
    uint32_t activity;
    enum net_kind kind;
    int64_t time_ns;
    uint64_t thread_id;
    int32_t status;
    bool stops;
    uint32_t target; /* unless 0, one more than the operation's, which only its end tells */
};

struct net_operation {
    enum net_kind kind;
    bool stopped, failed, selected;
    bool steps_in_doubt;
    unsigned doubts;   /* of enum net_doubt */
    uint32_t activity; /* an index in `activities` */
    int32_t status;    /* of HTTP; 0 where the runtime does not tell */
    uint32_t target;   /* these three: see net_log_text */
    uint32_t pattern;
    uint32_t dependency; /* a host, or "database" */
    uint32_t id;         /* from 1 */
    uint32_t request;    /* the id of the one served that made this call, or 0 */
    uint32_t stack;      /* at its start, if that has a method of the user's */
    float weight;        /* how many it stands for */
    int64_t start_ns;
    int64_t stop_ns;
    uint64_t start_thread, stop_thread;
    uint64_t activity_key;            /* see span_key_of_activity */
    uint64_t step_ns[NET_STEP_COUNT]; /* of a request sent, by kind - NET_DNS */
    uint8_t parent[16];

    /* Only the profile `requests` tells these. */
    uint64_t trace_id[2];
    uint64_t span_id, parent_span_id;
    int64_t repeated_ns; /* when the driver told of a query that Entity Framework had told of */
    bool is_of_ef;
    bool is_routed;
    bool may_last; /* as a WebSocket does */
    bool may_lack_queries;
};

struct net_call {
    uint32_t request;
    const struct net_operation *operation;
};

/* Those of one request, by their starts. */
struct net_calls {
    const struct net_call *items;
    size_t count;
};

/* All zeros is an empty one. */
struct net_log {
    VEC(struct net_operation) operations; /* those with a start and an end, by their starts */
    VEC(struct net_operation) unfinished; /* with no end; `stop_ns` is when they were last seen */
    VEC(struct net_call) calls;
    bool is_estimated;           /* only windows of time were recorded */
    double pace_between_windows; /* of requests, for 1 in the windows; 0 where it is unknown */
    uint64_t unpaired;           /* a start without an activity id */
    uint64_t overlapped;         /* operations in doubt */

    VEC(struct net_end) ends;
    struct map activities;
    struct map texts;
    struct map sampled_routes;
    struct map routes_by_span;
    struct buf text;
};

/* Whether it tells of a request that the process serves. */
bool net_event_is_served(const struct event_kind *kind);
void net_log_release(struct net_log *log);
const char *net_log_text(const struct net_log *log, uint32_t index);
/* Its HTTP calls and queries. */
struct net_calls net_log_calls(const struct net_log *log, const struct net_operation *request);
#define NET_TRACE_ID_SIZE 33
/* NULL where it has none. */
const char *net_trace_id(const struct net_operation *operation, char text[NET_TRACE_ID_SIZE]);
/* For sorting operations, and pointers to them. */
int net_earliest_first(const void *left, const void *right);
int net_slowest_first(const void *left, const void *right);

/* A URL, a method and path, a host, an address or a command's text. */
static inline const char *net_log_target(const struct net_log *log,
                                         const struct net_operation *operation)
{
    return net_log_text(log, operation->target);
}

/* The target's template, which for a request served is its route. */
static inline const char *net_log_pattern(const struct net_log *log,
                                          const struct net_operation *operation)
{
    return net_log_text(log, operation->pattern);
}

/* A snake_case word, as in JSON. */
const char *net_kind_name(enum net_kind kind);

static inline uint64_t net_duration(const struct net_operation *operation)
{
    return time_between(operation->start_ns, operation->stop_ns);
}
