/*
 * An EventPipe session for one keyword of a provider, beside a session's main one, so that it can
 * come and go alone. For the collector only.
 */
#pragma once

#include "agent/runtime/feed.h"
#include "agent/runtime/tap.h"

#define HEAP_WALK_KEYWORD 0x800000

struct side_options {
    uint64_t keyword;
    uint32_t level;
    const char *provider; /* NULL for the runtime's */
    const char *arguments;
    bool without_stacks;      /* where the runtime can */
    const uint32_t *left_out; /* likewise: see struct ipc_tracing */
    const uint32_t *only;     /* a runtime that cannot filter refuses the feed */
    /* Unless 0: where the runtime can, events are tapped, and so have their context. Their stacks
     * have the managed frames among this many. */
    uint32_t tap_depth;
    uint32_t buffer_mb;
    size_t queue_limit;
    void (*event)(void *context, const struct nettrace_event *event);
    void (*lost)(void *context, uint64_t count); /* for want of room, the runtime's or the tap's */
    void *context;
};

/* All zeros is a closed one. An open one must not move. */
struct side_feed {
    struct feed feed;
    struct side_options options;
    struct tap tap;
    bool has_tapped; /* ever, so that the trace must tell an unknown context from none */
};

void side_feed_start(struct side_feed *side, const struct side_options *options);
/* As feed_pump. */
bool side_feed_pump(struct side_feed *side, struct error *error);
/* Asks for the rest. */
void side_feed_stop(struct side_feed *side);
/* The same where the runtime may answer no more. A tap has each event already. */
void side_feed_finish(struct side_feed *side);
void side_feed_abandon(struct side_feed *side);
/* The context of an event of this feed's kind that did not come through its tap. */
const struct sample_context *side_feed_untapped(const struct side_feed *side);
/* Whether the runtime has started it, and it has not been asked to stop. */
bool side_feed_flows(const struct side_feed *side);
/* Whether one can start or stop now without harm, beside sessions that take EventSources or not.
 * Ask in each round while a main feed is open, and give it that feed's events. */
bool side_feeds_may_change(bool beside_event_sources);
/* As any session ends, .NET 8 frees disposed EventSources, whose events another may still hold. */
bool runtime_frees_sources_early(void);
void side_feeds_see_event(const struct nettrace_event *event);
