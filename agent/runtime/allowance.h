/*
 * Decides when the runtime may raise events of one kind: always, until they cost more than a
 * share of the process's CPU time or too much of its memory, and then in short windows at random
 * moments. It reads no clock.
 */
#pragma once

#include "lib/nettrace/event.h"

/* Of exceptions, and of threads that end after they have been recorded. */
#define ALLOWANCE_BURST 2000
#define TERMS_OF_EXCEPTIONS ((struct allowance_terms){.burst = ALLOWANCE_BURST, .event_ns = 5000})
/* The kernel adds up the CPU time of running threads only at its ticks. */
#define ALLOWANCE_READING_INTERVAL_NS 50000000

struct allowance_terms {
    double burst;    /* so many events are whole beyond what the share pays for */
    double event_ns; /* what one costs the process without its stack, as measured */
};

struct allowance_reading {
    uint64_t time;
    uint64_t cpu_ns;        /* of the process */
    uint64_t thrown;        /* the events so far, recorded or not */
    uint64_t ended_writers; /* see writers.h */
};

struct allowance {
    struct allowance_terms terms;
    double share;
    bool samples;
    struct allowance_reading last;
    double thrown_per_ns; /* these two: between the last two readings */
    double earned_per_ns;
    double event_ns; /* what recent events have cost */
    struct writer_slot {
        uint64_t thread_id;
        uint64_t time;
    } writers[61]; /* the last event of some threads, by their ids */

    double burst_left;   /* in events, while all are recorded */
    double writers_left; /* that may still end; nothing is recorded while this is negative */

    /* While it samples. */
    double credit_ns;
    double next_window_ns; /* the credit at which it opens */
    uint64_t calm_since;
    uint64_t calm_needed_ns;
    unsigned short random[3];
};

void allowance_init(struct allowance *allowance, struct allowance_terms terms, double share,
                    struct allowance_reading first);
void allowance_see_event(struct allowance *allowance, const struct nettrace_event *event);
/* May change `samples`. */
void allowance_update(struct allowance *allowance, struct allowance_reading reading);
/* For when the events have stopped for another reason. */
void allowance_begin_sampling(struct allowance *allowance);
/* UINT64_MAX while nothing is thrown. */
uint64_t allowance_window_due(const struct allowance *allowance);
/* Pays for a window, and returns its length. */
uint64_t allowance_open_window(struct allowance *allowance);
