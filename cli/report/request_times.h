/* What the profile `requests` adds to the report of that name. */
#pragma once

#include "cli/analyses/route_times.h"
#include "cli/report/report.h"

#define USUAL_ROUTES 20

/* Each is unknown for NULL. */
struct route_figures {
    struct cell count, unfinished, client_errors, server_errors, p50, p99, queries;
};

struct route_figures route_figures_of(const struct net_log *log, const struct route_time *route);
void request_times_put_count(struct sheet *sheet, const struct net_log *log,
                             const struct route_times *times);
/* The time in each dependency, or for routes that are opened, in each kind of call. */
void request_times_put_calls(struct sheet *sheet, const struct process_analysis *process,
                             const struct route_times *times, enum call_grouping grouping);
void request_times_put_slowest(struct sheet *sheet, const struct process_analysis *process,
                               const struct route_times *times);
