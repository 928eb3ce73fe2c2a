/*
 * An EventPipe session for one keyword of a provider, beside a session's main one, so that it can
 * come and go alone. For the collector only.
 */
#pragma once

#include "agent/runtime/feed.h"

struct side_options {
    uint64_t keyword;
    uint32_t level;
    const char *provider; /* NULL for the runtime's */
    const char *arguments;
    bool without_stacks;      /* where the runtime can */
    const uint32_t *left_out; /* likewise: see struct ipc_tracing */
    uint32_t buffer_mb;
    size_t queue_limit;
    void (*event)(void *context, const struct nettrace_event *event);
    void (*lost)(void *context, uint64_t count);
    void *context;
};

/* All zeros is a closed one. An open one must not move. Pump and abandon it as a feed. */
struct side_feed {
    struct feed feed;
    struct side_options options;
};

void side_feed_start(struct side_feed *side, const struct side_options *options);
/* Asks for the rest. */
void side_feed_stop(struct side_feed *side);
/* Whether the runtime has started it, and it has not been asked to stop. */
bool side_feed_flows(const struct side_feed *side);
/* Whether one can start or stop now without harm, beside sessions that take EventSources or not.
 * Ask in each round while a main feed is open, and give it that feed's events. */
bool side_feeds_may_change(bool beside_event_sources);
/* As any session ends, .NET 8 frees disposed EventSources, whose events another may still hold. */
bool runtime_frees_sources_early(void);
void side_feeds_see_event(const struct nettrace_event *event);
