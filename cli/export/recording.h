/* A model with each of its samples and its analyses, for outputs that show time. */
#pragma once

#include "cli/analyses/analyses.h"

struct timed_sample {
    uint64_t time_ns; /* as in struct model_sample */
    uint64_t weight;
    uint64_t thread_id;
    uint32_t process; /* an index in the model */
    uint32_t stack;
    enum view view;
    enum thread_state state;
};

/* As a key, it has no padding. */
struct labelled_stack {
    uint32_t view;
    uint32_t stack;
    uint32_t labels; /* an index in label_sets */
};

/* All zeros is an empty one. It must not move once it is loaded. */
struct recording {
    const char *trace_name; /* as an output may show it */
    struct model model;
    struct analyses analyses;
    VEC(struct timed_sample) samples;
    struct map label_sets; /* "key=value" lines */
    struct map labelled;   /* weights, by struct labelled_stack; only of samples that have labels */
};

/* `wanted` is as for analyses_init. Release it either way. */
bool recording_load(struct recording *recording, const struct trace *trace,
                    struct model_options options, unsigned wanted, struct error *error);
/* In place of single samples and analyses, it fills `labelled`, which a pipe leaves empty. */
bool recording_load_labelled(struct recording *recording, const struct trace *trace,
                             struct model_options options, struct error *error);
void recording_release(struct recording *recording);

/* Drops the samples of other views, and orders the rest by process, thread and time. */
void recording_sort_by_thread(struct recording *recording, enum view view);
/* After that: the index past the samples of the same thread as the one at `first`. */
size_t recording_thread_end(const struct recording *recording, size_t first);
/* "NAME (ID)", or "Thread ID" */
void recording_put_thread(struct buf *out, const struct process *process, uint64_t thread_id);

static inline uint64_t time_since_start(int64_t time_ns)
{
    return time_ns > 0 ? (uint64_t)time_ns : 0;
}
