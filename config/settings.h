/* The settings of one session, after every layer. Nothing here is thread-safe while it loads. */
#pragma once

#include "config/trigger.h"
#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

/* The defaults of these settings, which the agent lowers further than a user's larger value. */
#define USUAL_MAX_MEMORY ((uint64_t)64 << 20)
#define USUAL_WINDOW_SIZE ((uint64_t)16 << 20)

enum log_level {
    LOG_LEVEL_OFF,
    LOG_LEVEL_WARN,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG
};

struct provider {
    char *name;
    uint64_t keywords;
    uint32_t level;
    char *arguments; /* in the form that the runtime takes; "" for none */
};

struct perf_event_setting {
    char name[96];   /* as perf has it: "page-faults", "sched:sched_switch" */
    uint32_t type;   /* PERF_TYPE_SOFTWARE, PERF_TYPE_HARDWARE or PERF_TYPE_TRACEPOINT */
    uint64_t config; /* 0 for a tracepoint, whose id is in tracefs */
    uint64_t period; /* events for each sample; 0 leaves that to the agent */
};

enum event_stacks {
    EVENT_STACKS_MANAGED,
    EVENT_STACKS_MIXED
};

enum publish {
    PUBLISH_OFF,
    PUBLISH_AGENT,
    PUBLISH_ALL /* the runtime's events too */
};

enum keep_in {
    KEEP_IN_MEMORY,
    KEEP_IN_DISK
};

struct settings {
    bool enabled;
    bool output_is_default;
    enum log_level log;
    char *output;    /* absolute */
    char *processes; /* "auto", or globs between commas */
    uint64_t delay_ns;
    uint64_t duration_ns; /* 0: until exit */
    char *log_file;       /* absolute, or "" for stderr */

    enum event_stacks event_stacks;
    uint64_t max_overhead; /* in millionths of a percent */

    uint32_t rate;
    uint32_t max_depth;
    bool inlined;

    uint64_t flush_interval_ns;
    uint64_t chunk_size;        /* 0: no limit */
    uint64_t chunk_duration_ns; /* 0: no limit */
    uint64_t max_disk;          /* 0: no limit */
    uint64_t max_memory;

    uint64_t window_ns; /* 0: no recorder */
    enum keep_in keep_in;
    uint64_t window_size;
    uint64_t max_snapshots; /* 0: no limit */

    VEC(struct trigger) triggers;

    char *container_cgroup; /* absolute, or "" */
    bool container_record;

    enum publish publish;
    char *user_events_device; /* absolute, or "" for that of tracefs */

    char *counters; /* as dotnet-counters takes them, or "" */
    uint64_t counters_interval_ns;
    uint32_t max_series;
    uint32_t max_histograms;

    /* What profiles, providers, clrevents and perf_events add up to. */
    bool cpu_sampling;
    bool thread_time; /* implies cpu_sampling */
    /* Where dotnet-trace would sample wall time: no events were named. */
    bool replaces_runtime_sampler;
    bool always_on;
    bool requests; /* implies always_on */
    bool live_heap;
    bool native_memory;
    uint64_t budgeted_keywords; /* of the runtime's provider, which only always-on asks for */
    VEC(struct perf_event_setting) perf_events;
    VEC(struct provider) runtime_providers;
};

static inline bool settings_name_events(const struct settings *settings)
{
    return settings->cpu_sampling || settings->live_heap || settings->native_memory ||
           settings->runtime_providers.count > 0 || settings->perf_events.count > 0;
}

/* Told of each mistake that a host survives, such as an unknown key. */
typedef void settings_warn_fn(void *context, const char *message);

/*
 * Loads a host's settings: the defaults, the INI file (SELFTRACE_CONFIG, else `default_file` if it
 * exists) and the environment. A bad value fails. Release `settings` either way; `log` and
 * `log_file` are usable even after a failure.
 */
bool settings_load_for_host(struct settings *settings, const char *default_file,
                            settings_warn_fn *warn, void *context, struct error *error);
/* Loads the defaults and this INI text, and nothing from the environment. Any mistake fails. */
bool settings_load_text(struct settings *settings, const char *text, struct error *error);
void settings_release(struct settings *settings);
/*
 * Settings for a session that records into `output` until it is stopped, with no events, recorder
 * or triggers, and otherwise as `model`. Release them either way.
 */
bool settings_derive(struct settings *settings, const struct settings *model, const char *output,
                     struct error *error);
/* Adds the samplers, providers and perf events of `more`. */
bool settings_add_events(struct settings *settings, const struct settings *more,
                         struct error *error);
/* Appends the normal form: an INI file that loads to the same settings. */
void settings_print(const struct settings *settings, struct buf *out);
/* One trigger's section of it, with the events of its profile. */
void settings_print_trigger(const struct trigger *trigger, struct buf *out);
/* The normal form for a trace, which holds no environment values: paths are left out. */
void settings_print_shareable(const struct settings *settings, struct buf *out);
