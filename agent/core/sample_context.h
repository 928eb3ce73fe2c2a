/*
 * Whose work a stack is: its request, and the methods that await it. It holds no pointer, so a copy
 * of sample_context_size bytes is whole. Everything here is async-signal-safe.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "lib/events/selftrace_events.h"

enum {
    CONTEXT_MAX_AWAITERS = 64,
    CONTEXT_MAX_ROUTE = 256, /* in UTF-16 units; a longer one is unread, and never cut */
};

#define AWAIT_STATE_UNKNOWN INT32_MIN

struct awaiter {
    uint64_t method; /* the MethodDesc of its MoveNext, or an address inside its code */
    int32_t state;   /* of its state machine, or AWAIT_STATE_UNKNOWN */
    uint32_t is_code;
};

/*
 * The route's text follows the awaiters, so those are added first. It travels with every sample,
 * which costs less than a table of routes that handlers share.
 */
struct sample_context {
    uint64_t trace_id_high; /* the first 16 hex digits; all three are 0 for none */
    uint64_t trace_id_low;
    uint64_t span_id;
    /* Only until it is settled: see agent/sampler/contexts.h. Awaiters then have their types. */
    uint64_t landmark; /* the frame that the chain is from, or 0 */
    uint64_t landmarks_met;
    uint64_t request_span; /* where there is no route, but a request's Activity */
    uint16_t kept;         /* the innermost frames that belong to the logical stack; 0: no chain */
    uint16_t flags;        /* enum selftrace_context_flags */
    uint16_t awaiter_count;
    uint16_t route_units;
    struct awaiter awaiters[]; /* innermost first */
};

#define CONTEXT_MAX_SIZE                                                                           \
    (sizeof(struct sample_context) + CONTEXT_MAX_AWAITERS * sizeof(struct awaiter) +               \
     CONTEXT_MAX_ROUTE * sizeof(uint16_t))

/* As "GET /api/orders/{id}", in the runtime's own UTF-16 and without a NUL. */
static inline uint16_t *sample_context_route(const struct sample_context *context)
{
    return (uint16_t *)(context->awaiters + context->awaiter_count);
}

/* A multiple of 8, and 0 for NULL or where there is nothing to say. */
static inline size_t sample_context_size(const struct sample_context *context)
{
    if (!context || !(context->trace_id_high | context->trace_id_low | context->kept |
                      context->flags | context->route_units | context->landmarks_met))
        return 0;
    return sizeof *context + context->awaiter_count * sizeof *context->awaiters +
           (context->route_units * sizeof(uint16_t) + 7) / 8 * 8;
}

/* Returns the copy, or NULL where that size is 0. */
static inline struct sample_context *sample_context_copy(void *to,
                                                         const struct sample_context *context)
{
    size_t size = sample_context_size(context);
    return context && size > 0 ? memcpy(to, context, size) : NULL;
}
