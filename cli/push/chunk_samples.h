/*
 * What is not yet sent of one chunk, cut into periods and those into profiles. A sample belongs to
 * a period by its event's place in the file, so one that was written late is sent late and is not
 * lost. Only a thread's waits go by time, since a wait has no event while it lasts. However much
 * the chunk has grown, the same period gives the same profiles in the same order.
 */
#pragma once

#include "cli/export/pprof.h"
#include "cli/export/sample_labels.h"
#include "cli/push/ledger.h"
#include "lib/base/clock.h"

/*
 * A shorter rest of a chunk goes with the period before it. On its own it could start in the same
 * millisecond as the next chunk, and the server would keep only one of the two.
 */
#define SHORTEST_PERIOD (50 * NS_PER_MS)

struct placed_sample {
    uint64_t event;
    int64_t time_ns;
    uint64_t weight;
    uint64_t thread_id;
    uint32_t stack;
    uint32_t labels; /* an index in label_sets */
    enum view view;
    int64_t until_ns; /* of live memory */
};

typedef VEC(struct placed_sample) placed_samples;

struct chunk_samples {
    struct model model;
    struct map label_sets;
    placed_samples points; /* in the file's order */
    placed_samples waits;  /* by their start */
    placed_samples live;   /* a period has what was alive at its end */
    size_t next_point;
    size_t next_wait; /* those before it are over */

    uint64_t events;
    struct period wanted_from;
    struct sample_labeller *labeller;
    struct buf told;
    struct buf text;
    struct map sum_indexes;
    placed_samples sums;
    VEC(struct pprof_sample) summed;
    struct map in_profile; /* its functions, files and lines */
};

/* Keeps what is in `from` or after it. Release it either way. */
bool chunk_samples_load(struct chunk_samples *chunk, const struct trace_file *file,
                        struct model_options loading, struct sample_labeller *labeller,
                        struct period from, struct error *error);
/*
 * Moves `period` on to the next one. False where that is not yet over, or with `to_the_end`,
 * where nothing is left.
 */
bool chunk_samples_next_period(struct chunk_samples *chunk, struct period *period,
                               uint64_t length_ns, bool to_the_end);
/* Call it for periods in their order. */
void chunk_samples_sum(struct chunk_samples *chunk, struct period period);
/* Moves `profile`, at first all zeros, on to the next of that sum. Its `type` is the caller's. */
bool chunk_samples_next_profile(struct chunk_samples *chunk, struct pprof_profile *profile);
void chunk_samples_release(struct chunk_samples *chunk);
