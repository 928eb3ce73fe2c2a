/* The finding heap_growth, for each kind of memory. */
#pragma once

#include "cli/analyses/measure.h"

measure_fn managed_heap_growth, native_heap_growth;

/* Blames whoever has gained most of that kind in the window. False where the trace does not tell.
 */
bool blame_keeper(const struct model *model, const struct process_analysis *process,
                  enum live_kind kind, struct window window, struct measure *measure);
