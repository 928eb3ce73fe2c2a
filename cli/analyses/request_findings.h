/* The rules of findings.c that are about routes. Each measures the worst one. */
#pragma once

#include "cli/analyses/measure.h"

#define REPEATS_OF_A_LOOP 10

measure_fn query_loop, slow_dependency, hot_route, stuck_requests, lasting_jit;
