/* What the sources hand to the sessions, and these to their outputs. */
#pragma once

#include "agent/core/sample_context.h"
#include "lib/nettrace/definition.h"

enum sample_kind {
    SAMPLE_CPU,
    SAMPLE_THREAD_STATE, /* `time` is when it begins; only a blocked thread has frames */
    SAMPLE_PERF,
    SAMPLE_NATIVE_ALLOCATION, /* `count` is in bytes, and `what` is its TypeName */
};

struct sample {
    uint64_t time;
    union {
        uint64_t weight_ns;  /* SAMPLE_CPU: the CPU time that it stands for */
        uint64_t stack_time; /* SAMPLE_THREAD_STATE: when the frames were seen */
        uint64_t count;      /* SAMPLE_PERF: the occurrences that it stands for */
    };
    uint32_t thread_id;
    uint32_t label; /* 0: none */
    uint32_t epoch; /* for code_map_identify */
    uint32_t frame_count;
    const uint64_t *frames; /* as in agent/unwind/walk.h; a marker's address may be among them */
    const struct sample_context *context; /* or NULL; it lives as long as the frames */
    const char *what;                     /* the call or the perf event; it outlives the output */
    uint64_t blocked_cpu; /* the thread's clock, for as long as its frames are as they were seen */
    uint64_t address;     /* of a fault */
    uint8_t kind;         /* enum sample_kind */
    uint8_t state;        /* enum selftrace_thread_state */
    bool waking;          /* a ready thread is still in the wait that it woke from */
};

static inline uint64_t sample_stack_time(const struct sample *sample)
{
    return sample->kind == SAMPLE_THREAD_STATE ? sample->stack_time : sample->time;
}

/* The index of an event's type that is not from the reader of the session's main stream. */
#define FOREIGN_TYPE_INDEX UINT32_MAX

/* An event of the agent's own that has no stack. */
struct own_event {
    const struct definition *definition; /* outlives the output */
    uint64_t time;
    uint32_t thread_id; /* SELFTRACE_NO_THREAD, or dotnet-trace charges it with time */
    bool is_routine;    /* it alone does not make the run worth a file, and is dropped until then */
    const void *payload;
    size_t payload_size; /* at most OWN_EVENT_LIMIT */
};

#define OWN_EVENT_LIMIT 60000U

/* A reading of the kernel's CPU clocks. */
struct cpu_usage {
    uint64_t time;
    uint64_t process_ns; /* these two: since the last reading */
    uint64_t agent_ns;
    uint64_t owed_ns; /* what was used by then, and later samples will stand for */
};
