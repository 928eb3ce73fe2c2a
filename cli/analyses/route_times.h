/* The requests of a log by route, and their calls by what they have in common. */
#pragma once

#include "cli/analyses/net.h"

/* Sums are by the requests' weights. */
struct call_group {
    const struct net_operation *longest; /* of those whose caller is known, if any is */
    double count;
    double waited_ns; /* in which at least one of them was open during its request */
    uint32_t request; /* the last that was added, and how far into it they reach */
    int64_t reached_ns;
};

/* All zeros is an empty one. */
struct call_groups {
    VEC(struct call_group) all;
    struct map indexes;
};

enum call_grouping {
    CALLS_BY_DEPENDENCY,
    CALLS_BY_PATTERN,
};

void call_groups_add(struct call_groups *groups, const struct net_log *log,
                     const struct net_operation *request, enum call_grouping grouping);
/* The longest wait first. Nothing may be added afterwards. */
void call_groups_sort(struct call_groups *groups);
void call_groups_release(struct call_groups *groups);

struct route_time {
    const char *route;
    VEC(const struct net_operation *) requests;   /* that ended */
    VEC(const struct net_operation *) unfinished; /* but those that are meant to last */
    double count;
    double total_ns;
};

/* All zeros is an empty one. */
struct route_times {
    VEC(struct route_time) all;
};

void route_times_init(struct route_times *times, const struct net_log *log);
void route_times_release(struct route_times *times);
/* Sorted. */
void route_time_group_calls(const struct route_time *route, const struct net_log *log,
                            enum call_grouping grouping, struct call_groups *groups);
