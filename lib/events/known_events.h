/* Every event that we know: its name, its fields where a trace lacks them, and its role. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What an event means to the model. */
enum event_role {
    ROLE_NONE,
    ROLE_CPU_SAMPLE,
    ROLE_THREAD_SAMPLE,
    ROLE_METHOD,          /* a method's code is there */
    ROLE_METHOD_UNLOAD,   /* it was there until now */
    ROLE_NAMELESS_UNLOAD, /* the same, at a level that leaves names out */
    ROLE_MODULE,
    ROLE_MAPPING,
    ROLE_SYMBOL,
    ROLE_PROCESS_INFO,
    ROLE_CHUNK,
    ROLE_LOSS,
    ROLE_NOTE,
    ROLE_END,
    ROLE_USAGE,
    ROLE_PROCESS_NAME,
    ROLE_THREAD_NAME,
    ROLE_MAPPING_METADATA,
    ROLE_THREAD_STATE,
    ROLE_CONTEXT_SWITCH,
    ROLE_PERF_SAMPLE,
    ROLE_ALLOCATION_TICK,
    ROLE_ALLOCATION_SAMPLE,
    ROLE_EXCEPTION,
    ROLE_CONTENTION_START,
    ROLE_CONTENTION_STOP,
    ROLE_GC_START,
    ROLE_GC_STOP,
    ROLE_THREAD_LABELS,
    ROLE_MARK,
    ROLE_TRIGGER,
    ROLE_CONTAINER,
    ROLE_THROWN,
    ROLE_PROVIDER,
    ROLE_ASSEMBLY,
    ROLE_CONTEXT,
    ROLE_PLACE,
    ROLE_PDB,
    ROLE_SOURCE_FILE,
    ROLE_LINE,
    ROLE_LIVE,
    ROLE_NATIVE_ALLOCATION,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row may leave out its last */
struct known_event {
    uint32_t id;
    const char *name; /* as the TraceEvent library and PerfView spell it */
    /* Those of the newest version, as in field_list.h. NULL where the trace describes them. */
    const char *fields;
    enum event_role role;
};

struct known_provider {
    const char *name;
    const struct known_event *events;
    size_t event_count;
};

extern const struct known_provider known_providers[];
extern const size_t known_provider_count;

/* NULL for any other event. */
const struct known_event *known_event_find(const char *provider, uint32_t id, const char *name);
