#include "agent/runtime/side_feed.h"

#include "agent/core/records.h"
#include "agent/core/sample_context.h"
#include "agent/runtime/grace_period.h"
#include "agent/runtime/managed_frames.h"
#include "agent/runtime/runtime_image.h"
#include "lib/base/clock.h"
#include "lib/events/cut_stack.h"
#include "lib/events/runtime_events.h"

#define LONGEST_WALK_NS (30 * NS_PER_S)
/* Every session gets this event, ProcessInfo, as any of them ends. */
#define EVENT_PIPE_PROVIDER "Microsoft-DotNETCore-EventPipe"
#define SESSION_END 1

/* What the runtime knows of all sessions together. */
struct provider_state {
    const void *name;
    uint64_t level_and_switch; /* a byte each */
    _Atomic uint64_t keywords;
};

/* Of the keyword for a walk of the heap. */
static struct {
    uint64_t unseen_at;
    uint64_t seen_at; /* for the first time since */
    uint64_t session_ended_at;
} walk;

static void pass_on(const struct side_options *options, struct nettrace_event event)
{
    /* Every session also gets the runtime's events that have no keyword. */
    if (!(event.type->keywords & options->keyword) ||
        strcmp(event.type->provider, options->provider) != 0)
        return;
    /* These numbers mean something only beside others of the same reader. */
    struct nettrace_type type = *event.type;
    type.index = FOREIGN_TYPE_INDEX;
    event.type = &type;
    event.stack_serial = 0;
    options->event(options->context, &event);
}

const struct sample_context *side_feed_untapped(const struct side_feed *side)
{
    static const struct sample_context unread = {.flags = SELFTRACE_CONTEXT_UNREAD};
    return side->has_tapped ? &unread : NULL;
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    const struct side_feed *side = context;
    struct cut_stack room;
    struct nettrace_event marked = *cut_stack_mark(event, &room);
    marked.context = side_feed_untapped(side);
    pass_on(&side->options, marked);
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    const struct side_feed *side = context;
    side->options.lost(side->options.context, count);
}

static void on_tapped(void *context, const struct nettrace_event *event)
{
    struct side_feed *side = context;
    _Alignas(struct sample_context) uint8_t room[CONTEXT_MAX_SIZE];
    struct sample_context *whose = sample_context_copy(room, event->context);
    struct nettrace_event managed = *event;
    managed.context = whose;
    managed_frames_keep(&managed, whose ? &whose->kept : NULL);
    side->has_tapped = true;
    pass_on(&side->options, managed);
}

static void on_tapped_lost(void *context, const char *cause, uint64_t count)
{
    (void)cause;
    on_lost(context, count);
}

/* Without a tap the events stream, as they do on an older runtime, so that is no failure. */
static bool open_tap(struct side_feed *side)
{
    struct error no_tap;
    return side->options.tap_depth > 0 && grace_period_is_possible() &&
           tap_open(&side->tap,
                    &(struct tap_options){.max_depth = side->options.tap_depth,
                                          .budget = (size_t)side->options.buffer_mb << 20,
                                          .event = on_tapped,
                                          .lost = on_tapped_lost,
                                          .context = side},
                    &no_tap);
}

void side_feed_start(struct side_feed *side, const struct side_options *options)
{
    static const struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    struct ipc_provider provider = {
        options->provider ? options->provider : RUNTIME_PROVIDER, options->keyword, options->level,
        options->arguments ? options->arguments : "", side->tap.tracepoint};
    side_feed_abandon(side);
    side->options = *options;
    side->options.provider = provider.name;
    bool taps = open_tap(side);
    struct ipc_tracing tracing = {.buffer_mb = options->buffer_mb,
                                  .without_stacks = options->without_stacks,
                                  .to_tracepoints = taps,
                                  .left_out = options->left_out,
                                  .only = options->only,
                                  .providers = &provider,
                                  .provider_count = 1};
    struct error out_of_memory;
    walk.unseen_at = clock_now(); /* a start clears a keyword that no session has */
    feed_start(&side->feed,
               &(struct stream_options){.tracing = tracing,
                                        .queue_limit = options->queue_limit,
                                        .callbacks = &callbacks,
                                        .context = side,
                                        .open_device = taps ? tap_device_open : NULL,
                                        .may_stream_instead = taps,
                                        .is_timed = true},
               &out_of_memory);
}

bool side_feed_pump(struct side_feed *side, struct error *error)
{
    bool ok = feed_pump(&side->feed, error);
    if (side->feed.stream && !side->feed.stream->streams_instead)
        tap_pump(&side->tap);
    else
        tap_close(&side->tap);
    return ok;
}

void side_feed_abandon(struct side_feed *side)
{
    tap_close(&side->tap);
    feed_abandon(&side->feed);
}

void side_feed_finish(struct side_feed *side)
{
    if (side->tap.channel != 0 && side_feed_flows(side) && !side->feed.stream->streams_instead)
        side_feed_abandon(side);
    side_feed_stop(side);
}

void side_feed_stop(struct side_feed *side)
{
    /* A runtime that is ending may never start it. */
    if (side->feed.stream && side->feed.stream->state == STREAM_WANTED)
        feed_abandon(&side->feed);
    feed_stop(&side->feed);
}

bool side_feed_flows(const struct side_feed *side)
{
    const struct feed *feed = &side->feed;
    return feed->stream && feed->stream->state == STREAM_OPEN && !feed->stop_wanted;
}

void side_feeds_see_event(const struct nettrace_event *event)
{
    if (event_is_of(event->type, EVENT_PIPE_PROVIDER, SESSION_END))
        walk.session_ended_at = event->timestamp;
}

/* Most of the runtime's source files have a copy, which stays empty. */
static const struct provider_state *find_provider_state(void)
{
    static const uint16_t name[] = u"" RUNTIME_PROVIDER;
    const uintptr_t *word = NULL;
    while ((word = runtime_image_find_reference(name, sizeof name, IMAGE_VARIABLES, word))) {
        const struct provider_state *state = (const void *)word;
        if (state->level_and_switch <= UINT16_MAX && state->keywords != 0)
            return state;
    }
    return NULL;
}

/*
 * While any session has that keyword, the runtime walks its heap at each change of another. The
 * keyword outlasts its session, whose end may or may not have come before it was first seen.
 */
static bool would_walk_heap(void)
{
    static const struct provider_state *state;
    static unsigned looks_left = 50; /* a runtime that is starting has yet to fill it in */
    if (!state && looks_left > 0) {
        looks_left--;
        state = find_provider_state();
    }
    uint64_t now = clock_now();
    if (!state || !(state->keywords & HEAP_WALK_KEYWORD)) {
        walk.unseen_at = now;
        return false;
    }
    if (walk.seen_at <= walk.unseen_at)
        walk.seen_at = now;
    return walk.session_ended_at <
           (now < walk.seen_at + LONGEST_WALK_NS ? walk.seen_at : walk.unseen_at);
}

bool runtime_frees_sources_early(void)
{
    static bool looked;
    static bool is_later;
    if (!looked)
        is_later = runtime_image_mentions("DotNetRuntimeContractDescriptor");
    looked = runtime_image_is_found();
    return !is_later;
}

bool side_feeds_may_change(bool beside_event_sources)
{
    return !would_walk_heap() && !(beside_event_sources && runtime_frees_sources_early());
}
