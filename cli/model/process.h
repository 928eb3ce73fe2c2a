/* What a run tells about its process, other than stacks. */
#pragma once

#include "cli/model/lock_owners.h"
#include "cli/model/moments.h"
#include "cli/model/view.h"
#include "cli/trace/run_info.h"
#include "lib/base/map.h"
#include "lib/events/known_events.h"

#define PROCESS_NOTES_KEPT 100

struct loss {
    char *cause;
    char *unit;
    uint64_t count;
};

/* The runtime does not number the events of a thread that got no part of its buffer at all. */
static inline bool loss_is_exact(const char *cause)
{
    return strcmp(cause, "runtime_buffer_full") != 0 && strcmp(cause, "sequence_gap") != 0;
}

/* For people. The runtime reports an event that is too large just as it does a full buffer. */
static inline const char *loss_cause_text(const char *cause)
{
    return strcmp(cause, "runtime_buffer_full") == 0 ? "runtime_buffer_full, or over 64 KB each"
                                                     : cause;
}

/* The runtime's count of exceptions, and their events, over the same stretch. */
struct thrown_count {
    bool known;
    uint64_t first, last;
    uint64_t events;
    uint64_t skipped; /* by the agent; samples stand for them */
};

struct note {
    char *topic;
    char *text;
};

struct process {
    struct run_info info; /* of the first chunk that was read */
    uint32_t id_in_file;  /* its PID, unless a merged file had to give it another */
    bool from_agent;
    bool whole; /* no file is open, cut, damaged or missing */
    bool in_folder;
    size_t file_count;
    char *command_line; /* NULL if the trace does not hold it */
    int64_t start_ns;   /* on the model's clock */
    uint64_t duration_ns;
    struct map thread_names;        /* from a thread's id to its last name */
    struct lock_owners lock_owners; /* empty for the agent, whose events have the OS's ids */

    uint64_t cpu_samples;
    uint64_t sampled_cpu_ns;
    uint64_t unsampled_cpu_ns;         /* what the agent charged to [unsampled] and [agent] */
    uint64_t runtime_samples;          /* from the runtime's own sampler */
    uint64_t view_samples[VIEW_COUNT]; /* selected or not */
    bool has_thread_time;
    bool has_rundown;
    bool has_labels;
    bool has_routes;
    bool has_callers;             /* async ones */
    uint32_t views_with_contexts; /* a bit for each */
    /* Each is 0 where the trace ends before the agent's first reading. */
    uint64_t usage_cpu_us; /* as the kernel counted it, with the agent's own */
    uint64_t agent_cpu_us;

    struct thrown_count thrown;

    char *end_how; /* NULL if no End event was read */
    int32_t end_code;
    struct moments moments; /* those between --from and --to */
    VEC(struct note) notes;
    VEC(struct loss) losses;
    struct map loss_indexes;
};

/* An event of another role, or a malformed one, is ignored. */
void process_take_event(struct process *process, enum event_role role,
                        const struct nettrace_event *event);
void process_add_loss(struct process *process, const char *cause, const char *unit, uint64_t count);
/* Exceptions that the runtime counted beyond those with an event, or skipped. */
uint64_t process_unrecorded_exceptions(const struct process *process);
void process_name_thread(struct process *process, uint64_t thread_id, const char *name);
/* NULL for a thread that has none. */
const char *process_thread_name(const struct process *process, uint64_t thread_id);
/* Its program, or "process" where the trace does not tell. */
const char *process_name(const struct process *process);
/* Whether `text` is its PID, program or run id. */
bool process_is(const struct process *process, const char *text);
/* Whether much of its [unsampled] time is work that ran between the kernel's ticks. */
bool process_missed_ticks(const struct process *process);
/* Whether the trace stops short, or at a signal that leaves no time: SIGKILL, or an abort. */
bool process_was_cut_short(const struct process *process);
void process_release(struct process *process);

/* Whether the view's records were told their requests, where they had any. */
static inline bool process_view_has_routes(const struct process *process, enum view view)
{
    return process->views_with_contexts >> view & 1;
}

static inline int64_t process_end_ns(const struct process *process)
{
    return process->start_ns + (int64_t)process->duration_ns;
}
