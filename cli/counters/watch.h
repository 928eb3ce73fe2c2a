/* What `counters monitor` and `counters collect` share: flags, the process, and when to stop. */
#pragma once

#include "cli/counters/feed.h"

enum {
    WATCH_COUNTERS = TARGET_OPTION_COUNT,
    WATCH_INTERVAL,
    WATCH_DURATION,
    WATCH_MAX_SERIES,
    WATCH_MAX_HISTOGRAMS,
    WATCH_RESUME,
    WATCH_DSROUTER,
    WATCH_OPTION_COUNT
};

/* clang-format off */
#define WATCH_OPTIONS                                                                              \
    TARGET_OPTIONS,                                                                                \
    [WATCH_COUNTERS] = {{"--counters"}, OPTION_LIST, "LIST",                                       \
        "Meters and EventSources, as System.Runtime[cpu-usage,gc-heap-size],MyApp. The prefix "    \
        "EventCounters\\ passes over a Meter of the same name. The default is System.Runtime."},   \
    [WATCH_INTERVAL] = {{"--refresh-interval"}, OPTION_NUMBER, "SECONDS",                          \
        "The time between readings: 1.", .min = 1, .max = 86400, .fallback = 1},                   \
    [WATCH_DURATION] = {{"--duration"}, OPTION_TEXT, "TIME",                                       \
        "Stop after this long: 30, 5m, hh:mm:ss or dd:hh:mm:ss."},                                 \
    [WATCH_MAX_SERIES] = {{"--maxTimeSeries", "--max-series"}, OPTION_NUMBER, "N",                 \
        "The cap on series in the process, one for each instrument and set of tags: 1000.",        \
        .min = 1, .max = INT32_MAX, .fallback = COUNTER_DEFAULT_MAX_SERIES},                       \
    [WATCH_MAX_HISTOGRAMS] = {{"--maxHistograms", "--max-histograms"}, OPTION_NUMBER, "N",         \
        "The cap on those that are histograms, which take more of its memory: 10.",                \
        .min = 1, .max = INT32_MAX, .fallback = COUNTER_DEFAULT_MAX_HISTOGRAMS},                   \
    [WATCH_RESUME] = {{"--resume-runtime"},                                                        \
        .help = "With false, a runtime that waits at --diagnostic-port goes on waiting.",          \
        .fallback = 1},                                                                            \
    [WATCH_DSROUTER] = {{"--dsrouter"}, OPTION_REFUSED,                                            \
        .help = "is for iOS and Android, and selftrace reads Linux processes only"}
/* clang-format on */

/* Where the readings go. `close` is called unless `open`, which may be NULL, failed. */
struct watch_output {
    struct counter_consumer consumer;
    bool (*open)(void *context, const struct target *target, struct error *error);
    /* After each batch of readings, each key, and a change of the terminal. */
    bool (*flush)(void *context, struct error *error);
    /* What was typed, other than Q. It may be NULL. */
    void (*keys)(void *context, const char *typed);
    bool (*close)(void *context, struct error *error);
    bool uses_stdout;  /* so a program that is started gets none */
    bool fills_screen; /* it draws on a screen of its own */
};

/* Runs until the duration is over, Q, a signal, or the process's end. Returns the exit code. */
int counters_watch(const struct arguments *arguments, const struct watch_output *output);
