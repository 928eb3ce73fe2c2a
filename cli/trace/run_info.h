/* What the start of a run says about its process. */
#pragma once

#include "cli/trace/trace.h"
#include "lib/nettrace/event.h"

struct run_info {
    uint32_t process_id;
    uint32_t format_version;
    uint64_t start_unix_ms; /* of the first chunk that can be read */
    uint64_t start_ticks;   /* the same moment; it orders the runs of one machine exactly */
    /* From the Chunk event. Empty and zero in a trace that another program wrote. */
    char run_id[CHUNK_NAME_SIZE];
    char program[256];
    char agent_version[32];
    uint32_t agent_format;
    uint32_t sequence;
    uint32_t flags; /* enum selftrace_chunk_flags */
    uint32_t sample_rate;
};

/* Another tool's stacks, and those of format 1, stay as they were on the thread. */
static inline bool run_info_has_logical_stacks(const struct run_info *info)
{
    return info->agent_format >= 2;
}

/* Reads no more than the run's first event. */
bool run_info_read(struct run_info *info, const struct trace_run *run, struct error *error);
/* By its entry assembly or by its executable, as among the processes that run. */
bool run_info_is_named(const struct run_info *info, const char *typed);
/* The run that began first, of those in the trace. False where there is only one. */
bool run_info_origin(struct run_info *origin, const struct trace *trace);
/* From one start to another: by ticks, or by UTC where the runs had different clocks. */
int64_t run_info_ns_between(const struct run_info *from, const struct run_info *to);
void run_info_take_header(struct run_info *info, const struct nettrace_header *header);
void run_info_take_chunk_event(struct run_info *info, const struct nettrace_event *event);
