#include "agent/encode/context.h"

#include "agent/code/await_address.h"
#include "agent/code/code_map.h"

void context_identify(const struct sample_context *context, uint64_t time)
{
    for (uint32_t i = 0; context && i < context->awaiter_count; i++)
        code_map_identify(await_address(context->awaiters[i]), time, CODE_EPOCH_UNKNOWN);
}

static void identify_awaiters(const struct sample_context *context, struct chunk *chunk,
                              struct names *names, uint64_t time)
{
    uint64_t addresses[CONTEXT_MAX_AWAITERS];
    uint32_t count = MIN(context->awaiter_count, CONTEXT_MAX_AWAITERS);
    for (uint32_t i = 0; i < count; i++)
        addresses[i] = await_address(context->awaiters[i]);
    struct stack_origin origin = {.time = time, .epoch = CODE_EPOCH_UNKNOWN};
    names_identify(names, chunk, addresses, count, origin);
}

static uint32_t flags_of(const struct sample_context *context, bool is_joined)
{
    uint32_t flags = context->flags;
    if (context->kept > 0 && !is_joined)
        flags |= SELFTRACE_CONTEXT_UNREAD;
    /* It has not reached its request, as when a caller has yet to await what runs already. */
    if (is_joined && (flags & SELFTRACE_CONTEXT_UNREAD) && context->route_units == 0)
        flags |= SELFTRACE_CONTEXT_CUT;
    return flags;
}

void context_write(const struct sample_context *context, struct chunk *chunk, struct names *names,
                   struct context_subject subject)
{
    if (!context)
        return;
    /* A stack ends in a root or a marker, so one that is no longer was cut above the chain. */
    bool is_joined = context->kept > 0 && context->kept < subject.frame_count;
    if (is_joined)
        identify_awaiters(context, chunk, names, subject.stack_time);
    buf_put_u64(&chunk->payload, subject.thread_id);
    const uint16_t *route = sample_context_route(context);
    for (uint32_t i = 0; i < context->route_units && route[i] != 0; i++)
        buf_put_u16(&chunk->payload, route[i]);
    buf_put_u16(&chunk->payload, 0);
    buf_put_u64(&chunk->payload, context->trace_id_high);
    buf_put_u64(&chunk->payload, context->trace_id_low);
    buf_put_u64(&chunk->payload, context->span_id);
    buf_put_u32(&chunk->payload, is_joined ? context->kept : 0);
    buf_put_u32(&chunk->payload, flags_of(context, is_joined));
    for (size_t i = 0; is_joined && i < names->ids.count; i++)
        buf_put_u64(&chunk->payload, names->ids.items[i].function + names->ids.items[i].distance);
    chunk_write_for_thread(chunk, OWN_CONTEXT, subject.time, SELFTRACE_NO_THREAD, 0);
}

void kept_context_set(struct kept_context *kept, const struct sample *sample)
{
    buf_clear(&kept->bytes);
    if (sample->context)
        buf_put(&kept->bytes, sample->context, sample_context_size(sample->context));
    kept->time = sample_stack_time(sample);
}

const struct sample_context *kept_context_get(const struct kept_context *kept)
{
    return kept->bytes.size > 0 ? (const struct sample_context *)kept->bytes.data : NULL;
}

bool kept_context_is(const struct kept_context *kept, const struct sample_context *context)
{
    if (sample_context_size(context) != kept->bytes.size)
        return false;
    /* What pads the route is not compared. */
    return kept->bytes.size == 0 ||
           memcmp(kept->bytes.data, context,
                  (size_t)((const char *)(sample_context_route(context) + context->route_units) -
                           (const char *)context)) == 0;
}
