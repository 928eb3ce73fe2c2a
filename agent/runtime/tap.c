#include "agent/runtime/tap.h"

#include "agent/runtime/raised_events.h"
#include "agent/runtime/runtime_image.h"
#include "agent/sampler/contexts.h"
#include "agent/sampler/drain.h"
#include "lib/base/clock.h"
#include "lib/base/macros.h"
#include "lib/ipc/user_event.h"
#include "lib/nettrace/metadata.h"

/* The runtime announces a method within about 100 ms. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)
#define RETRY_INTERVAL_NS (2 * NS_PER_MS)
enum {
    PLUMBING_ROOM = 32, /* for the frames that are taken off the top */
    MOST_TYPES = 65536,
};

/* The linker's names for where the agent's own code starts and ends. */
extern const char
    __ehdr_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char etext[];

static struct tap *taps[TAP_CHANNELS];

static struct {
    VEC(struct raised_event *) events;
    size_t memory;
    uint64_t oldest;
    uint64_t retried_at;
} waiting;

/* The state of one pump. */
static struct {
    uint64_t now;
    const struct tap *closing;
    bool refreshed;
    VEC(uint64_t) frames; /* of the event in hand */
    /* From frames to a serial. It is short-lived, since an address may come to hold other code. */
} pump;

static const struct nettrace_type *find_type(struct tap *tap, struct cursor definition)
{
    struct map_entry *entry = map_find(&tap->types, definition.at, definition.left);
    if (entry)
        return entry->pointer;
    struct error ignored;
    struct nettrace_type *type = tap->types.count < MOST_TYPES
                                     ? nettrace_type_parse(definition.at, definition.left, &ignored)
                                     : NULL;
    entry = type ? map_add(&tap->types, definition.at, definition.left, NULL) : NULL;
    if (!entry) {
        if (type)
            nettrace_type_free(type);
        return NULL;
    }
    type->index = (uint32_t)tap->types.count - 1;
    return entry->pointer = type;
}

static bool is_plumbing(uint64_t address)
{
    return (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)etext) ||
           runtime_image_has(address);
}

/* Starts the stack at the code that called into the runtime, as EventPipe does. Returns how many
 * frames that has taken off. */
static uint32_t give_stack(struct nettrace_event *event, struct walk walk, uint32_t max_depth)
{
    uint64_t *frames = pump.frames.items;
    uint32_t count = walk.frame_count;
    for (; count > 0 && is_plumbing(*frames); count--)
        frames++;
    walk.frame_count = MIN(count, max_depth);
    if (count > max_depth)
        walk.end = WALK_TRUNCATED;
    count = drain_mark_root(&walk, frames);
    for (uint32_t i = 0; i < count; i++)
        frames[i]++; /* an event's frames are return addresses */
    event->frames = frames;
    event->frame_count = count;
    return (uint32_t)(frames - pump.frames.items);
}

static void deliver(struct tap *tap, const struct raised_event *raised, struct walk walk)
{
    struct ipc_user_event read;
    struct nettrace_event event = {
        .timestamp = raised->time, .thread_id = raised->thread_id, .processor = raised->processor};
    if (ipc_read_user_event(raised_event_bytes(raised) + raised->context_size,
                            raised->size - raised->context_size, &read) &&
        read.definition.left > 0)
        event.type = find_type(tap, read.definition);
    if (!event.type) {
        tap->options.lost(tap->options.context, "event_not_understood", 1);
        return;
    }
    event.payload = read.payload.at;
    event.payload_size = (uint32_t)read.payload.left;
    memcpy(event.activity_id, read.activity_id, sizeof event.activity_id);
    memcpy(event.related_activity_id, read.related_activity_id, sizeof event.related_activity_id);
    struct sample walked = {.time = raised->time,
                            .epoch = walk.epoch,
                            .frame_count = walk.frame_count,
                            .frames = pump.frames.items};
    if (raised->context_size > 0)
        walked.context = (const void *)raised_event_bytes(raised);
    struct sample_context *context = context_settle(&walked);
    uint32_t taken_off = give_stack(&event, walk, tap->options.max_depth);
    if (context)
        context->kept -= (uint16_t)MIN(taken_off, context->kept);
    event.context = context;
    tap->options.event(tap->options.context, &event);
}

/* Keeps the event with the frames in hand, and owns its saved stack if it succeeds. */
static bool keep_waiting(const struct raised_event *event, struct walk walk)
{
    size_t size = raised_event_size(walk.frame_count, event->size);
    struct raised_event *kept = malloc(size);
    if (!kept || !VEC_PUSH(&waiting.events, kept)) {
        free(kept);
        return false;
    }
    *kept = *event;
    kept->walk = walk;
    memcpy(mempcpy(kept->frames, pump.frames.items, walk.frame_count * sizeof *kept->frames),
           raised_event_bytes(event), event->size);
    waiting.oldest = waiting.events.count == 1 ? event->time : MIN(waiting.oldest, event->time);
    waiting.memory += size + saved_stack_size(event->saved);
    return true;
}

/* False where the event now waits. */
static bool finish_walk(const struct tap *tap, const struct raised_event *event, struct walk *walk)
{
    if (!pump.refreshed)
        unwind_refresh(pump.now);
    pump.refreshed = true;
    bool last_try = tap == pump.closing || event->time + LONGEST_WAIT_NS < pump.now ||
                    waiting.memory > tap->options.budget / 4;
    walk_finish(walk, event->saved, pump.frames.items, tap->options.max_depth + PLUMBING_ROOM,
                event->time, last_try);
    return walk->end != WALK_DEFERRED || last_try || !keep_waiting(event, *walk);
}

static void take(const struct raised_event *event)
{
    struct tap *tap = taps[event->channel % TAP_CHANNELS];
    if (tap && tap->channel == event->channel) {
        struct walk walk = event->walk;
        memcpy(pump.frames.items, event->frames, walk.frame_count * sizeof *event->frames);
        if (event->saved && !finish_walk(tap, event, &walk))
            return;
        deliver(tap, event, walk);
    }
    saved_stack_free(event->saved);
}

static void retry_waiting(void)
{
    __typeof__(waiting) before = waiting;
    waiting = (__typeof__(waiting)){.retried_at = pump.now};
    VEC_FOREACH (event, &before.events) {
        take(*event);
        free(*event);
    }
    VEC_RELEASE(&before.events);
}

static void run_pump(struct tap *tap, bool closing)
{
    pump.now = clock_now();
    pump.closing = closing ? tap : NULL;
    pump.refreshed = false;
    if (closing || pump.now - waiting.retried_at >= RETRY_INTERVAL_NS)
        retry_waiting();
    raised_drain(pump.now, take);
    uint64_t dropped = tap_channel_take_dropped(tap->channel);
    if (dropped > 0)
        tap->options.lost(tap->options.context, "event_buffer_full", dropped);
}

bool tap_open(struct tap *tap, const struct tap_options *options, struct error *error)
{
    uint32_t depth = options->max_depth + PLUMBING_ROOM;
    if (!VEC_RESERVE(&pump.frames, (size_t)depth + 1))
        return error_set(error, "out of memory");
    /* The last quarter is for the events that wait here. */
    if (!raised_prepare(options->budget / 4 * 3, error))
        return false;
    *tap = (struct tap){.options = *options};
    tap->channel =
        tap_channel_open(depth, options->raiser ? options->raiser : raised_add, tap->tracepoint);
    if (tap->channel == 0)
        return error_set(error, "%d sessions have mixed stacks already", TAP_CHANNELS);
    taps[tap->channel % TAP_CHANNELS] = tap;
    return true;
}

void tap_pump(struct tap *tap)
{
    if (tap->channel != 0)
        run_pump(tap, false);
}

uint64_t tap_oldest_waiting(const struct tap *tap)
{
    return tap->channel != 0 && waiting.events.count > 0 ? waiting.oldest : UINT64_MAX;
}

void tap_close(struct tap *tap)
{
    if (tap->channel == 0)
        return;
    tap_channel_close(tap->channel);
    run_pump(tap, true);
    taps[tap->channel % TAP_CHANNELS] = NULL;
    MAP_FOREACH (entry, &tap->types)
        nettrace_type_free(entry->pointer);
    map_release(&tap->types);
    *tap = (struct tap){0};
}
