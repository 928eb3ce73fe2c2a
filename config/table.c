#include "config/table.h"

#include "config/values.h"
#include "lib/base/clock.h"

#define FIELD(name) .offset = offsetof(struct settings, name)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define TIB (MIB * MIB)
#define TEN_YEARS (NS_PER_S * 3650 * 24 * 3600)

static const char *const event_stacks[] = {"managed", "mixed", NULL};
static const char *const keep_in[] = {"memory", "disk", NULL};
static const char *const publish[] = {"off", "agent", "all", NULL};

/* clang-format off */
const struct setting setting_table[SETTING_COUNT] = {
    {"trace", "enabled", "SELFTRACE_ENABLED", {"--enabled"}, NULL, "true",
     "Whether to trace at all.",
     SETTING_SWITCH, FIELD(enabled)},
    {"trace", "profiles", "SELFTRACE_PROFILES", {"--profile", "--profiles"}, "LIST", "",
     "Named sets of events. Where no events at all are named: always-on.",
     .kind = SETTING_PROFILES},
    {"trace", "providers", "SELFTRACE_PROVIDERS", {"--providers"}, "LIST", "",
     "EventPipe providers, each as Name[:keywords[:level[:key=value;key=value]]].",
     .kind = SETTING_PROVIDERS},
    {"trace", "clrevents", "SELFTRACE_CLREVENTS", {"--clrevents"}, "LIST", "",
     "Keywords of the runtime's provider by name, as gc+jit or gc,jit.",
     .kind = SETTING_CLR_EVENTS},
    {"trace", "clreventlevel", "SELFTRACE_CLREVENTLEVEL", {"--clreventlevel"}, "LEVEL",
     "informational",
     "The level of clrevents, as a word or a number.",
     .kind = SETTING_CLR_LEVEL},
    {"trace", "perf_events", "SELFTRACE_PERF_EVENTS", {"--perf-events"}, "LIST", "",
     "Kernel events to sample with stacks, such as page-faults, cycles or sched:sched_switch.",
     .kind = SETTING_PERF_EVENTS},
    {"trace", "event_stacks", "SELFTRACE_EVENT_STACKS", {"--event-stacks"}, "KIND", "managed",
     "The frames in the stacks of the runtime's events: managed, or mixed for native ones too.",
     SETTING_CHOICE, FIELD(event_stacks), .choices = event_stacks},
    {"trace", "max_overhead", "SELFTRACE_MAX_OVERHEAD", {"--max-overhead"}, "PERCENT", "2%",
     "The share of the program's CPU time that the events of always-on and requests may take. Beyond it, "
     "they are sampled.",
     SETTING_PERCENT, FIELD(max_overhead), .min = MILLIONTHS / 10, .max = 100 * MILLIONTHS},
    {"trace", "output", "SELFTRACE_OUTPUT", {"-o", "--output"}, "FOLDER", "",
     "The folder for chunks. Empty means TMPDIR/selftrace-UID.",
     SETTING_PATH, FIELD(output)},
    {"trace", "processes", "SELFTRACE_PROCESSES", {"--processes"}, "LIST", "auto",
     "Globs on the name of the program or its entry assembly. auto means all but the system's "
     "own programs.",
     SETTING_PROCESSES, FIELD(processes)},
    {"trace", "delay", "SELFTRACE_DELAY", {"--delay"}, "TIME", "0",
     "How long after the start of the process to begin.",
     SETTING_DURATION, FIELD(delay_ns), .max = TEN_YEARS},
    {"trace", "duration", "SELFTRACE_DURATION", {"--duration"}, "TIME", "0",
     "How long to trace.",
     SETTING_DURATION, true, FIELD(duration_ns), .min = NS_PER_MS, .max = TEN_YEARS},
    {"trace", "log", "SELFTRACE_LOG", {"--log"}, "LEVEL", "warn",
     "What the agent says: off, warn, info or debug.",
     SETTING_LOG_LEVEL, FIELD(log)},
    {"trace", "log_file", "SELFTRACE_LOG_FILE", {"--log-file"}, "FILE", "",
     "Where the agent says it. Empty means stderr.",
     SETTING_PATH, FIELD(log_file)},

    {"sampler", "rate", "SELFTRACE_SAMPLER_RATE", {"--rate"}, "N", "99",
     "Samples for each second of a thread's CPU time.",
     SETTING_NUMBER, FIELD(rate), .min = 1, .max = 1000},
    {"sampler", "max_depth", "SELFTRACE_SAMPLER_MAX_DEPTH", {"--max-depth"}, "N", "1024",
     "Frames in a stack. A deeper one gets a [truncated] frame as its root.",
     SETTING_NUMBER, FIELD(max_depth), .min = 1, .max = 16384},
    {"sampler", "inlined", "SELFTRACE_SAMPLER_INLINED", {"--inlined"}, NULL, "true",
     "Whether a .NET runtime that starts is to keep track of the methods that it inlines.",
     SETTING_SWITCH, FIELD(inlined)},

    {"storage", "flush_interval", "SELFTRACE_STORAGE_FLUSH_INTERVAL", {"--flush-interval"}, "TIME",
     "1s",
     "How often events go to disk.",
     SETTING_DURATION, FIELD(flush_interval_ns), .min = 10 * NS_PER_MS, .max = 3600 * NS_PER_S},
    {"storage", "chunk_size", "SELFTRACE_STORAGE_CHUNK_SIZE", {"--chunk-size"}, "SIZE", "16M",
     "The size on disk at which a chunk is closed.",
     SETTING_SIZE, true, FIELD(chunk_size), .min = KIB, .max = TIB},
    {"storage", "chunk_duration", "SELFTRACE_STORAGE_CHUNK_DURATION", {"--chunk-duration"}, "TIME",
     "10m",
     "The age at which a chunk is closed.",
     SETTING_DURATION, true, FIELD(chunk_duration_ns), .min = 100 * NS_PER_MS, .max = TEN_YEARS},
    {"storage", "max_disk", "SELFTRACE_STORAGE_MAX_DISK", {"--max-disk"}, "SIZE", "256M",
     "The cap on all chunks in the folder. The oldest closed ones go first.",
     SETTING_SIZE, true, FIELD(max_disk), .min = KIB, .max = 1024 * TIB},
    {"storage", "max_memory", "SELFTRACE_STORAGE_MAX_MEMORY", {"--max-memory"}, "SIZE", "64M",
     "The cap on events in memory. Half of it is the runtime's buffer.",
     SETTING_SIZE, FIELD(max_memory), .min = 4 * MIB, .max = TIB},

    {"counters", "list", "SELFTRACE_COUNTERS_LIST", {"--counters"}, "LIST", "",
     "Counters to record, as System.Runtime[cpu-usage],MyApp.",
     SETTING_COUNTERS, FIELD(counters)},
    {"counters", "interval", "SELFTRACE_COUNTERS_INTERVAL", {"--counters-interval"}, "TIME", "1s",
     "How often they are read, in whole seconds.",
     SETTING_DURATION, FIELD(counters_interval_ns), .min = NS_PER_S, .max = 3600 * NS_PER_S},
    {"counters", "max_series", "SELFTRACE_COUNTERS_MAX_SERIES", {"--max-series"}, "N", "1000",
     "The cap on the series of Meters, one for each instrument and set of tags.",
     SETTING_NUMBER, FIELD(max_series), .min = 1, .max = 100000},
    {"counters", "max_histograms", "SELFTRACE_COUNTERS_MAX_HISTOGRAMS", {"--max-histograms"},
     "N", "10",
     "The cap on those that are histograms, which take more of the host's memory.",
     SETTING_NUMBER, FIELD(max_histograms), .min = 1, .max = 100000},

    {"recorder", "window", "SELFTRACE_RECORDER_WINDOW", {"--window"}, "TIME", "0",
     "How much of the past to keep for a snapshot. Any but 0 turns the recorder on.",
     SETTING_DURATION, FIELD(window_ns), .max = TEN_YEARS},
    {"recorder", "keep_in", "SELFTRACE_RECORDER_KEEP_IN", {"--keep-in"}, "PLACE", "memory",
     "Where the window is: in memory, which writes nothing until a snapshot, or on disk, which "
     "survives SIGKILL.",
     SETTING_CHOICE, FIELD(keep_in), .choices = keep_in},
    {"recorder", "window_size", "SELFTRACE_RECORDER_WINDOW_SIZE", {"--window-size"}, "SIZE", "16M",
     "The cap on the window, compressed. In memory it comes on top of max_memory.",
     SETTING_SIZE, FIELD(window_size), .min = MIB, .max = TIB},
    {"recorder", "max_snapshots", "SELFTRACE_RECORDER_MAX_SNAPSHOTS", {"--max-snapshots"}, "SIZE",
     "1G",
     "The cap on all snapshots in the folder, dumps included. The oldest go first.",
     SETTING_SIZE, true, FIELD(max_snapshots), .min = 64 * KIB, .max = 1024 * TIB},

    {"container", "record", "SELFTRACE_CONTAINER_RECORD", {"--container"}, NULL, "true",
     "Whether to record the container's limits and their use.",
     SETTING_SWITCH, FIELD(container_record)},
    {"container", "cgroup", "SELFTRACE_CONTAINER_CGROUP", {"--cgroup"}, "FOLDER", "",
     "A folder of cgroup files to read in place of the process's own groups.",
     SETTING_PATH, FIELD(container_cgroup)},

    {"user_events", "publish", "SELFTRACE_USER_EVENTS_PUBLISH", {"--user-events"}, "WHAT", "agent",
     "What also goes to the kernel's user_events, for ftrace and perf: off, agent for the "
     "agent's own events, or all for the runtime's too.",
     SETTING_CHOICE, FIELD(publish), .choices = publish},
    {"user_events", "device", "SELFTRACE_USER_EVENTS_DEVICE", {"--user-events-device"}, "FILE", "",
     "Where user_events_data is. Empty means in tracefs.",
     SETTING_PATH, FIELD(user_events_device)},
};
/* clang-format on */

const struct setting *setting_find(struct span key)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (word_is(key, setting_table[i].key))
            return &setting_table[i];
    }
    return NULL;
}
