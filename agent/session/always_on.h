/*
 * The keywords of always-on whose cost has no bound: exceptions, and threads, since each new one
 * raises events. They come in side feeds, which follow the session's main one. For the collector.
 */
#pragma once

#include "agent/runtime/allowance.h"
#include "agent/runtime/side_feed.h"
#include "agent/runtime/writers.h"
#include "agent/session/observer.h"
#include "config/settings.h"

struct always_on {
    struct side_feed threads;
    struct side_feed exceptions;
    struct side_feed watched;  /* every exception, for triggers only */
    struct side_feed contexts; /* named events that a tap gives their request and async callers */
    struct allowance allowance;
    struct writers writers; /* of `exceptions` */
    uint64_t window_ns;  /* the length of the one that `exceptions` is, or 0 where it is to stay */
    uint64_t window_end; /* 0 until it is open */
    bool needs_reset;
    bool may_change; /* in this round */
    bool follows_pool;
    bool watches;
    bool hurries;
    bool hears_requests; /* these two: see request_feed.h */
    bool heard_last_window;

    bool has_gap;        /* exceptions may have been skipped that the trace does not yet tell of */
    uint64_t skipped_at; /* when it last did */
    uint64_t fresh_events; /* from the windows since then */
    uint64_t sample;       /* how many events stood for those */
    double sample_rate;    /* of the exceptions that those windows meet, per nanosecond */
    uint64_t counted;      /* all that were skipped */
    uint64_t unseen;       /* those of them of which the observers have had no event either */
};

/* Runs the budget. */
extern const struct observer always_on_observer;

/* The keywords that the main feed is to leave to these. */
uint64_t always_on_keywords(const struct settings *settings);
/* The events that the main feed can do without: see struct ipc_tracing. */
const uint32_t *always_on_left_out(const struct settings *settings);
/* max_overhead, as a fraction. */
double always_on_share(const struct settings *settings);
/* Whether a side feed can start or stop now without harm. */
bool always_on_may_change(void);
/* After each start of the main feed. */
void always_on_start(struct session *session);
/* Before each pump of the main feed, which it keeps until its own have ended. */
void always_on_pump(struct session *session);
/* As tap_oldest_waiting. */
uint64_t always_on_oldest_waiting(const struct always_on *own);
/* When no more events will come, after the last reading of the count. */
void always_on_end(struct session *session);
