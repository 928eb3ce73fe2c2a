/* One process's garbage collections. */
#pragma once

#include "cli/analyses/breakdown.h"
#include "cli/model/model.h"
#include "cli/model/window.h"
#include "lib/events/pauses.h"
#include "lib/events/runtime_events.h"

enum gc_space {
    GC_GEN0,
    GC_GEN1,
    GC_GEN2,
    GC_LARGE,
    GC_PINNED,
    GC_SPACE_COUNT,
};

/* These two are the runtime's numbers. */
enum gc_type {
    GC_BLOCKING,
    GC_BACKGROUND,
    GC_FOREGROUND, /* a blocking one during a background one */
};

enum gc_reason {
    GC_FOR_SMALL_OBJECT = 0,
    GC_FOR_LARGE_OBJECT = 4,
    GC_FOR_LARGE_OBJECT_SPACE = 6,
    GC_FOR_HEAP_WALK = 1000, /* ours: the runtime calls it induced */
};

enum gc_mode {
    GC_MODE_UNKNOWN,
    GC_WORKSTATION,
    GC_SERVER,
};

struct collection {
    uint32_t number;
    uint32_t generation; /* 0 to 2 */
    uint32_t reason;
    enum gc_type type;
    uint32_t stack; /* of the thread that set it off, or STACK_NONE */
    int64_t start_ns;
    uint64_t duration_ns; /* 0 if its end is not in the trace */
    bool has_pause;
    uint64_t pause_ns; /* the sum of its pauses */

    bool has_sizes;
    uint64_t after[GC_SPACE_COUNT]; /* bytes, free space between objects included */
    uint64_t heap_after;            /* their sum */
    uint64_t promoted;
    uint32_t pinned_objects;

    bool has_history;
    uint64_t heap_before;
    uint64_t fragmentation; /* the free bytes in heap_after */
};

/* A time during which managed threads stood still. A background collection has two. */
struct gc_pause {
    int64_t start_ns;
    uint64_t duration_ns;
    size_t collection; /* an index: the last one that began in it, else the background one */
};

/* All zeros is an empty one. */
struct gc_log {
    VEC(struct collection) collections; /* the program's own, by time */
    VEC(struct gc_pause) pauses;        /* theirs, by time */
    /* The collections that a tool asked for. Each starts with its one pause. */
    VEC(struct collection) heap_walks;
    enum gc_mode mode;
    uint32_t heap_count; /* the most that were in use; 0 if unknown */
    uint64_t by_generation[GC_GEN2 + 1];
    uint64_t pause_ns;

    VEC(struct gc_mark) marks; /* events, until they can be put in order */
    struct pause_finder pause_finder;
    bool has_stacks;
};

void gc_log_release(struct gc_log *log);

/* snake_case words, as in JSON. */
const char *gc_reason_name(uint32_t reason);
const char *gc_type_name(enum gc_type type);
/* Adds the stacks that set off collections. Returns how many of those were for a small object. */
size_t gc_log_triggers(const struct gc_log *gc, uint32_t lowest_generation,
                       struct breakdown *triggers);
