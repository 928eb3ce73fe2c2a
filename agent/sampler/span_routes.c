#include "agent/sampler/span_routes.h"

#include "lib/base/clock.h"

#define SPANS 256
/* A loop that a request has started keeps its Activity for ever, and goes on to serve others. */
#define MEMORY_NS (500 * NS_PER_MS)

static struct span_route {
    uint64_t span_id;
    uint64_t trace_id_low;
    uint64_t time;
    uint16_t units; /* 0 once its samples have differed */
    uint16_t route[CONTEXT_MAX_ROUTE];
} spans[SPANS];

static void learn(const struct sample_context *context, uint64_t time)
{
    struct span_route *span = &spans[context->span_id % SPANS];
    size_t size = context->route_units * sizeof *span->route;
    span->time = time;
    if (span->span_id != context->span_id || span->trace_id_low != context->trace_id_low) {
        span->span_id = context->span_id;
        span->trace_id_low = context->trace_id_low;
        span->units = context->route_units;
        memcpy(span->route, sample_context_route(context), size);
    } else if (span->units != context->route_units ||
               memcmp(span->route, sample_context_route(context), size) != 0) {
        span->units = 0;
    }
}

static void recall(struct sample_context *context, uint64_t span_id, uint64_t time)
{
    const struct span_route *span = &spans[span_id % SPANS];
    if (span->span_id != span_id || span->trace_id_low != context->trace_id_low ||
        time - span->time + MEMORY_NS > 2 * MEMORY_NS)
        return;
    context->route_units = span->units;
    memcpy(sample_context_route(context), span->route, span->units * sizeof *span->route);
}

void span_routes_share(struct sample_context *context, uint64_t time)
{
    if (context->span_id == 0)
        return;
    if (context->route_units > 0)
        learn(context, time);
    else
        recall(context, context->span_id, time);
    if (context->route_units == 0 && context->request_span != 0)
        recall(context, context->request_span, time);
}
