/* What each route of one process cost. */
#pragma once

#include "cli/analyses/breakdown.h"

/* A row's name is as sample_route_name gives it. */
struct route_costs {
    struct breakdown cpu;
    struct breakdown allocated;
    struct breakdown jit; /* the part of `cpu` that compiles for a route; a detail is a second */
};

void route_costs_release(struct route_costs *costs);
