/* What the agent adds to a trace, for the agent and the command alike. See docs/format.md. */
#pragma once

#include <stdint.h>

#define SELFTRACE_FORMAT_VERSION 2
#define SELFTRACE_PROVIDER "Selftrace"
/* The thread of these events and of names. dotnet-trace would charge them time on any other. */
#define SELFTRACE_NO_THREAD 0xffffffffU
/* The topic of the note that much of [unsampled] is work that the kernel's tick missed. */
#define SELFTRACE_NOTE_MISSED_TICKS "missed_ticks"

/* selftrace_fields.h has their fields. A later version may only add events and append fields. */
enum selftrace_event_id {
    SELFTRACE_EVENT_CHUNK = 1,
    SELFTRACE_EVENT_LOSS = 2,
    SELFTRACE_EVENT_NOTE = 3,
    SELFTRACE_EVENT_THREAD_NAME = 4,
    SELFTRACE_EVENT_END = 5,
    SELFTRACE_EVENT_USAGE = 6,
    SELFTRACE_EVENT_THREAD_STATE = 7,
    SELFTRACE_EVENT_PERF_SAMPLE = 8,
    SELFTRACE_EVENT_THREAD_LABELS = 9,
    SELFTRACE_EVENT_MARK = 10,
    SELFTRACE_EVENT_TRIGGER = 11,
    SELFTRACE_EVENT_CONTAINER = 12, /* one u64 for each enum selftrace_gauge */
    SELFTRACE_EVENT_THROWN = 13,
    SELFTRACE_EVENT_PROVIDER = 14,
    SELFTRACE_EVENT_CONTEXT = 15,
    SELFTRACE_EVENT_PLACE = 16, /* place_fields.h has these two */
    SELFTRACE_EVENT_PDB = 17,
    SELFTRACE_EVENT_SOURCE_FILE = 19, /* line_fields.h has these two, which the command adds */
    SELFTRACE_EVENT_LINE = 20,
    SELFTRACE_EVENT_REQUEST_WINDOW = 21,
    SELFTRACE_EVENT_ASSEMBLY = 23,
    SELFTRACE_EVENT_LOCK_TYPE = 24,    /* lock_fields.h has it */
    SELFTRACE_EVENT_LIVE_READING = 25, /* live_fields.h has these four */
    SELFTRACE_EVENT_LIVE_SITE = 26,
    SELFTRACE_EVENT_LIVE_BLOCK = 27,
    SELFTRACE_EVENT_NATIVE_ALLOCATION = 28,
};

/* Whose code an assembly is, the farthest from the user first. */
enum selftrace_owner {
    SELFTRACE_OWNER_UNKNOWN,
    SELFTRACE_OWNER_FRAMEWORK,
    SELFTRACE_OWNER_PACKAGE,
    SELFTRACE_OWNER_USER,
};

/* A limit of 0 is none. Times and periods are totals, so only their differences mean something. */
enum selftrace_gauge {
    SELFTRACE_GAUGE_CGROUP_VERSION, /* 0 where no group was found */
    SELFTRACE_GAUGE_CPU_LIMIT_MILLICORES,
    SELFTRACE_GAUGE_CPU_PERIOD_US,
    SELFTRACE_GAUGE_PROCESS_CPU_US,
    SELFTRACE_GAUGE_PERIODS,
    SELFTRACE_GAUGE_THROTTLED_PERIODS,
    SELFTRACE_GAUGE_THROTTLED_US,
    SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES,
    SELFTRACE_GAUGE_WORKING_SET_BYTES,
    SELFTRACE_GAUGE_ANONYMOUS_BYTES,
    SELFTRACE_GAUGE_MANAGED_BYTES, /* a part of the anonymous ones */
    SELFTRACE_GAUGE_FILE_BYTES,
    SELFTRACE_GAUGE_CPU_PRESSURE_US,
    SELFTRACE_GAUGE_MEMORY_PRESSURE_US,
    SELFTRACE_GAUGE_IO_PRESSURE_US,
    SELFTRACE_GAUGE_THREADS,
    SELFTRACE_GAUGE_DESCRIPTORS,
    SELFTRACE_GAUGE_DESCRIPTOR_LIMIT,
    /* An older trace lacks these. The limit above is memory.high where this one differs. */
    SELFTRACE_GAUGE_MEMORY_MAX_BYTES,
    SELFTRACE_GAUGE_MEMORY_LIMIT_HITS,
    SELFTRACE_GAUGE_COUNT,
};

#define SELFTRACE_GAUGE_UNKNOWN 0xffffffffffffffffU

enum selftrace_thread_state {
    SELFTRACE_THREAD_GONE,    /* it has ended, or is no longer watched */
    SELFTRACE_THREAD_RUNNING, /* its stacks are those of its CPU samples */
    SELFTRACE_THREAD_READY,   /* it waits for a CPU */
    SELFTRACE_THREAD_BLOCKED,
};

enum selftrace_context_flags {
    SELFTRACE_CONTEXT_CUT = 1,    /* the outermost awaiter has callers that are not known */
    SELFTRACE_CONTEXT_UNREAD = 2, /* what the event lacks may be there, but could not be read */
};

/* The path of the mapping that holds the kernel's functions. */
#define SELFTRACE_KERNEL_MODULE "vmlinux"

enum selftrace_chunk_flags {
    SELFTRACE_CHUNK_DOTNET = 1,    /* the process is a .NET host */
    SELFTRACE_CHUNK_SDK = 2,       /* its entry assembly belongs to the .NET SDK */
    SELFTRACE_CHUNK_COLLECTED = 4, /* it is the CMD of `collect -- CMD` */
    SELFTRACE_CHUNK_BY_DOTNET = 8, /* its executable is `dotnet` */
};

/* Frames that stand for something other than code are symbols of a mapping with this name. */
#define SELFTRACE_MARKER_MODULE "selftrace"
#define SELFTRACE_MARKER_BASE 0x1000U
#define SELFTRACE_MARKER_SIZE 0x10U
#define SELFTRACE_MARKER_ADDRESS(marker) (SELFTRACE_MARKER_BASE + SELFTRACE_MARKER_SIZE * (marker))

enum selftrace_stub {
    SELFTRACE_STUB_UNKNOWN,
    SELFTRACE_STUB_ENTRY, /* a method's precode, or what counts its calls */
    SELFTRACE_STUB_INTERFACE,
    SELFTRACE_STUB_VIRTUAL,
    SELFTRACE_STUB_JUMP,
    SELFTRACE_STUB_IMPORT, /* through which precompiled code reaches other code and data */
    SELFTRACE_STUB_COUNT,
};

enum selftrace_marker {
    SELFTRACE_MARKER_IDLE,          /* "(idle)": ends a burst of ThreadSample events */
    SELFTRACE_MARKER_TRUNCATED,     /* "[truncated]": the root of a stack deeper than max_depth */
    SELFTRACE_MARKER_BROKEN,        /* "[broken]": the root of a stack whose walk failed */
    SELFTRACE_MARKER_UNKNOWN_STACK, /* "[unknown stack]": the thread ran outside its own stack */
    SELFTRACE_MARKER_UNSAMPLED,     /* "[unsampled]": time that no sample saw */
    SELFTRACE_MARKER_STUB,          /* "[stub]": a stub that the runtime made and did not name */
    SELFTRACE_MARKER_UNKNOWN_CODE,  /* "[unknown code]": an address in no known module or method */
    SELFTRACE_MARKER_AGENT,         /* "[agent]": under [unsampled], the agent's own threads */
    /* From here on, "[stub]" again for each kind that is known. */
    SELFTRACE_MARKER_COUNT = SELFTRACE_MARKER_AGENT + SELFTRACE_STUB_COUNT,
};

static inline uint64_t selftrace_stub_address(enum selftrace_stub kind)
{
    return SELFTRACE_MARKER_ADDRESS(kind ? SELFTRACE_MARKER_AGENT + kind : SELFTRACE_MARKER_STUB);
}

static inline enum selftrace_stub selftrace_stub_at(uint64_t address)
{
    uint64_t kind =
        (address - SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_AGENT)) / SELFTRACE_MARKER_SIZE;
    return kind < SELFTRACE_STUB_COUNT ? (enum selftrace_stub)kind : SELFTRACE_STUB_UNKNOWN;
}
