/* Which runs of a trace were replaced by later ones, whose memory is then alive instead of theirs.
 */
#pragma once

#include "cli/trace/run_info.h"
#include "lib/base/map.h"

/* All zeros has none. */
struct successors {
    struct map starts; /* the latest, by program with a PID or with 0 */
};

/* Of the runs that start by `to_ns` after `origin`, or at any time for 0. */
void successors_find(struct successors *successors, const struct trace *trace,
                     const struct run_info *origin, uint64_t to_ns);
/* Whether the program was started again after this run, or a reload began another run. */
bool successors_replace(const struct successors *successors, const struct run_info *run,
                        int64_t start_ns, int64_t end_ns);
void successors_release(struct successors *successors);
