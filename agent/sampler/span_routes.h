/*
 * Work that its request does not await, as in Parallel.For, has the request's Activity but no way
 * to its route. So the routes that other samples have found are kept by span, for a short time and
 * in a fixed table. A trace id would not do: one trace can call many routes. For the collector.
 */
#pragma once

#include "agent/core/sample_context.h"

/* Learns the route of a checked context, or gives it one. It has CONTEXT_MAX_SIZE bytes. */
void span_routes_share(struct sample_context *context, uint64_t time);

/* Whether a sample that comes later may still give it a route. NULL has no use for one. */
static inline bool span_routes_may_help(const struct sample_context *context)
{
    return context && context->request_span != 0;
}
