/* What stacks can be weighed by. */
#pragma once

#include "lib/base/buf.h"

/*
 * Every view: VIEW_NAME, its name for --view, and its struct view_info. From page faults on they
 * are perf's counters under perf's names, and the last is any other perf event, with its name as
 * the top frame.
 */
#define VIEWS(ROW)                                                                                 \
    ROW(CPU, "cpu", NANOSECONDS, "CPU time", "--profile cpu-sampling")                             \
    ROW(WALL, "wall", NANOSECONDS, "thread time, running or waiting", "--profile thread-time",     \
        .has_spans = true)                                                                         \
    ROW(ALLOC, "alloc", BYTES, "allocations", "--profile alloc", .is_raised = true)                \
    ROW(LIVE, "live", BYTES, "live managed objects", "--profile live-heap", .is_raised = true,     \
        .is_level = true)                                                                          \
    ROW(NATIVE_ALLOC, "native-alloc", BYTES, "native allocations", "--profile native-memory",      \
        .is_raised = true)                                                                         \
    ROW(NATIVE_LIVE, "native-live", BYTES, "live native memory", "--profile native-memory",        \
        .is_raised = true, .is_level = true)                                                       \
    ROW(EXCEPTIONS, "exceptions", COUNT, "exceptions", "--profile exceptions", .is_raised = true,  \
        .is_whole = true)                                                                          \
    ROW(CONTENTION, "contention", NANOSECONDS, "waiting for locks", "--profile contention",        \
        .is_raised = true, .has_spans = true, .is_whole = true)                                    \
    ROW(PAGE_FAULTS, "page-faults", COUNT, "page faults", "--perf-events page-faults")             \
    ROW(MINOR_FAULTS, "minor-faults", COUNT, "minor page faults", "--perf-events minor-faults")    \
    ROW(MAJOR_FAULTS, "major-faults", COUNT, "major page faults", "--perf-events major-faults")    \
    ROW(CONTEXT_SWITCHES, "context-switches", COUNT, "context switches",                           \
        "--perf-events context-switches")                                                          \
    ROW(CPU_MIGRATIONS, "cpu-migrations", COUNT, "moves between CPUs",                             \
        "--perf-events cpu-migrations")                                                            \
    ROW(TASK_CLOCK, "task-clock", NANOSECONDS, "CPU time by perf's clock",                         \
        "--perf-events task-clock")                                                                \
    ROW(CYCLES, "cycles", COUNT, "cycles", "--perf-events cycles")                                 \
    ROW(INSTRUCTIONS, "instructions", COUNT, "instructions", "--perf-events instructions")         \
    ROW(CACHE_REFERENCES, "cache-references", COUNT, "cache references",                           \
        "--perf-events cache-references")                                                          \
    ROW(CACHE_MISSES, "cache-misses", COUNT, "cache misses", "--perf-events cache-misses")         \
    ROW(BRANCHES, "branches", COUNT, "branches", "--perf-events branches")                         \
    ROW(BRANCH_MISSES, "branch-misses", COUNT, "missed branches", "--perf-events branch-misses")   \
    ROW(TRACEPOINTS, "tracepoints", COUNT, "tracepoint hits", "--perf-events SYSTEM:EVENT")

#define VIEW_ID(id, ...) VIEW_##id,

enum view {
    VIEWS(VIEW_ID) VIEW_COUNT
};

/* Of a weight in the model. */
enum view_unit {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_COUNT,
};

struct view_info {
    const char *meaning;     /* "CPU time" */
    const char *recorded_by; /* "--profile alloc" */
    enum view_unit unit;
    bool is_raised; /* by the runtime's events: their stacks end in its code, and have no labels */
    bool has_spans; /* a sample lasts as long as it weighs */
    bool is_whole;  /* every event is recorded, so a weight has no noise unless it is an estimate */
    bool is_level;  /* it is what there was at the end of the selected time, and so has no rate */
};

/* As --view takes them, ended by NULL. */
extern const char *const view_names[VIEW_COUNT + 1];
extern const struct view_info view_infos[VIEW_COUNT];

static inline bool view_is_level(size_t measure)
{
    return measure < VIEW_COUNT && view_infos[measure].is_level;
}

/* A weight as outputs give it: microseconds for time, otherwise as it is. */
uint64_t view_output_weight(enum view view, uint64_t weight);
/* The unit of that: "microseconds", "bytes" or "count". */
const char *view_output_unit(enum view view);
/* The same as the end of a JSON field's name: "us", "bytes" or "count". */
const char *view_json_unit(enum view view);
/* "1.25 s", "3.4 MB", "17" */
void view_put_weight(struct buf *out, enum view view, uint64_t weight);
