#include "agent/store/relay.h"

#include "agent/code/code_map.h"
#include "agent/encode/context.h"
#include "lib/events/runtime_events.h"
#include "lib/events/secret_texts.h"

#define ACTIVITY_SIZE ((size_t)16)

struct relay_stack {
    uint64_t serial;
    uint64_t era; /* `id` holds in this era of this chunk's writer */
    uint32_t chunk;
    uint32_t id;
    uint32_t references;
    uint32_t frame_count;
    uint64_t frames[];
};

struct queued_event {
    struct relay_stack *stack; /* or NULL */
    uint64_t thread_id;
    uint32_t type;
    uint32_t processor;
    uint32_t payload_size;
    uint16_t activities_size; /* 0 where both are zero */
    uint16_t context_size;
    _Alignas(struct sample_context) uint8_t bytes[]; /* the context, the payload, the activities */
};

void relay_release(struct relay *relay)
{
    map_release(&relay->definitions);
    VEC_RELEASE(&relay->types);
    VEC_RELEASE(&relay->stream_types);
}

void relay_new_stream(struct relay *relay)
{
    relay->stream_types.count = 0;
    memset(relay->stacks, 0, sizeof relay->stacks);
}

static bool weighs_time(const struct nettrace_type *type)
{
    if (strncmp(type->provider, RUNTIME_PROVIDER, strlen(RUNTIME_PROVIDER)) != 0)
        return true;
    return strcmp(type->provider, RUNTIME_PROVIDER) == 0 &&
           (type->event_id == CLR_ALLOCATION_TICK || type->event_id == CLR_SAMPLED_OBJECT_HIGH ||
            type->event_id == CLR_SAMPLED_OBJECT_LOW);
}

/* Our index + 1, or 0 without memory. */
static uint32_t find_by_definition(struct relay *relay, const struct nettrace_type *type)
{
    if (!VEC_RESERVE(&relay->types, 1))
        return 0;
    bool added;
    const struct map_entry *entry =
        map_add(&relay->definitions, type->definition, type->definition_size, &added);
    if (!entry)
        return 0;
    if (added)
        relay->types.items[relay->types.count++] =
            (struct relay_type){.texts = secrets_locate(type), .weighs_time = weighs_time(type)};
    return (uint32_t)map_index(&relay->definitions, entry) + 1;
}

static uint32_t find_type(struct relay *relay, const struct nettrace_type *type)
{
    if (type->index == FOREIGN_TYPE_INDEX)
        return find_by_definition(relay, type);
    while (relay->stream_types.count <= type->index)
        if (!VEC_PUSH(&relay->stream_types, 0))
            return 0;
    uint32_t *known = &relay->stream_types.items[type->index];
    if (*known == 0)
        *known = find_by_definition(relay, type);
    return *known;
}

static size_t stack_size(uint32_t frame_count)
{
    return sizeof(struct relay_stack) + frame_count * sizeof(uint64_t);
}

/* Stands in for the serial of an event that is not the main stream's, and equals none of those. */
static uint64_t digest_of(const struct nettrace_event *event)
{
    uint64_t digest = 0;
    for (uint32_t i = 0; i < event->frame_count; i++)
        digest = (digest ^ event->frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return digest >> 32 | UINT64_C(1) << 63;
}

static bool has_frames(const struct relay_stack *stack, const struct nettrace_event *event)
{
    return stack->frame_count == event->frame_count &&
           memcmp(stack->frames, event->frames, event->frame_count * sizeof *event->frames) == 0;
}

/* NULL without memory. */
static struct relay_stack *hold_stack(struct relay *relay, const struct nettrace_event *event)
{
    uint64_t serial = event->stack_serial ? event->stack_serial : digest_of(event);
    struct relay_stack **slot = &relay->stacks[serial % RELAY_STACK_SLOTS];
    if (*slot && (*slot)->serial == serial &&
        (event->stack_serial != 0 || has_frames(*slot, event))) {
        (*slot)->references++;
        return *slot;
    }
    struct relay_stack *stack = malloc(stack_size(event->frame_count));
    if (!stack)
        return NULL;
    *stack =
        (struct relay_stack){.serial = serial, .references = 1, .frame_count = event->frame_count};
    memcpy(stack->frames, event->frames, event->frame_count * sizeof *event->frames);
    relay->stacks_size += stack_size(event->frame_count);
    /* The longer the look at code that can be freed waits, the less it proves. */
    for (uint32_t i = 0; i < event->frame_count; i++)
        code_map_identify(event->frames[i] - 1, event->timestamp, CODE_EPOCH_UNKNOWN);
    return *slot = stack;
}

static void release_stack(struct relay *relay, struct relay_stack *stack)
{
    if (!stack || --stack->references > 0)
        return;
    struct relay_stack **slot = &relay->stacks[stack->serial % RELAY_STACK_SLOTS];
    if (*slot == stack)
        *slot = NULL;
    relay->stacks_size -= stack_size(stack->frame_count);
    free(stack);
}

static bool has_activity(const struct nettrace_event *event)
{
    static const uint8_t none[ACTIVITY_SIZE];
    return memcmp(event->activity_id, none, sizeof none) != 0 ||
           memcmp(event->related_activity_id, none, sizeof none) != 0;
}

bool relay_queue(struct relay *relay, struct pending *pending, unsigned kind,
                 const struct nettrace_event *event)
{
    uint32_t type = find_type(relay, event->type);
    struct relay_stack *stack = NULL;
    if (type == 0 || (event->frame_count > 0 && !(stack = hold_stack(relay, event))))
        return false;
    uint16_t activities_size = has_activity(event) ? 2 * ACTIVITY_SIZE : 0;
    uint16_t context_size = (uint16_t)sample_context_size(event->context);
    struct queued_event *queued =
        pending_add(pending, event->timestamp, kind,
                    sizeof *queued + context_size + event->payload_size + activities_size);
    if (!queued) {
        release_stack(relay, stack);
        return false;
    }
    *queued = (struct queued_event){
        .stack = stack,
        .thread_id = event->thread_id,
        .type = type - 1,
        .processor = event->processor,
        .payload_size = event->payload_size,
        .activities_size = activities_size,
        .context_size = context_size,
    };
    context_identify(sample_context_copy(queued->bytes, event->context), event->timestamp);
    uint8_t *payload = queued->bytes + context_size;
    if (event->payload_size > 0)
        memcpy(payload, event->payload, event->payload_size);
    unsigned texts = relay->types.items[type - 1].texts;
    if (texts != EVENT_TEXTS_NONE)
        secrets_mask_event(&(struct nettrace_event){.type = event->type,
                                                    .payload = payload,
                                                    .payload_size = event->payload_size,
                                                    .pointer_size = sizeof(void *)},
                           texts);
    if (activities_size > 0) {
        uint8_t *activities = payload + event->payload_size;
        memcpy(activities, event->activity_id, ACTIVITY_SIZE);
        memcpy(activities + ACTIVITY_SIZE, event->related_activity_id, ACTIVITY_SIZE);
    }
    return true;
}

static uint32_t write_stack(struct relay_stack *stack, struct chunk *chunk, struct names *names,
                            uint64_t time)
{
    uint64_t era = nettrace_writer_era(chunk->writer);
    if (stack->chunk != chunk->sequence || stack->era != era) {
        struct stack_origin origin = {
            .time = time, .epoch = CODE_EPOCH_UNKNOWN, .return_addresses = true};
        stack->id = names_write_stack(names, chunk, stack->frames, stack->frame_count, origin);
        stack->chunk = chunk->sequence;
        stack->era = era;
    }
    return stack->id;
}

void relay_write(struct relay *relay, struct chunk *chunk, struct names *names,
                 struct timeline *timeline, const struct pending_record *record)
{
    const struct queued_event *queued = (const struct queued_event *)record->body;
    struct relay_type *type = &relay->types.items[queued->type];
    if (type->chunk != chunk->sequence) {
        const struct map_entry *entry = &relay->definitions.entries.items[queued->type];
        type->id = nettrace_writer_type(chunk->writer, map_key(&relay->definitions, entry),
                                        entry->key_size);
        type->chunk = chunk->sequence;
    }
    timeline_see_event(timeline, chunk, queued->thread_id, relay->sampling && type->weighs_time);
    uint32_t stack_id = queued->stack ? write_stack(queued->stack, chunk, names, record->time) : 0;
    if (queued->context_size > 0)
        context_write((const struct sample_context *)queued->bytes, chunk, names,
                      (struct context_subject){queued->thread_id, record->time, record->time,
                                               queued->stack ? queued->stack->frame_count : 0});

    struct nettrace_event event = {
        .timestamp = record->time,
        .thread_id = queued->thread_id,
        .processor = queued->processor,
        .payload = queued->bytes + queued->context_size,
        .payload_size = queued->payload_size,
    };
    if (queued->activities_size > 0) {
        const uint8_t *activities = event.payload + queued->payload_size;
        memcpy(event.activity_id, activities, ACTIVITY_SIZE);
        memcpy(event.related_activity_id, activities + ACTIVITY_SIZE, ACTIVITY_SIZE);
    }
    nettrace_writer_event_on_stack(chunk->writer, type->id, stack_id, &event);
}

void relay_release_record(struct relay *relay, const struct pending_record *record)
{
    release_stack(relay, ((const struct queued_event *)record->body)->stack);
}
