/* One process's sampled memory that is still alive, and how it came to be so much. */
#pragma once

#include "cli/analyses/breakdown.h"
#include "cli/model/window.h"
#include "lib/events/live_fields.h"

enum {
    LIVE_STEPS = 32, /* the window is read at the ends of so many equal steps, and at its start */
    LIVE_AGES = 6,
};

/* "managed" and "native" */
extern const char *const live_kind_names[LIVE_KINDS];
/* Each age ends below this. */
extern const uint64_t live_age_limits_ns[LIVE_AGES];

struct live_kept {
    bool recorded;
    struct breakdown by_type; /* as of the window's end, like the next two */
    struct breakdown by_route;
    struct breakdown by_age[LIVE_AGES];
    struct breakdown origins; /* a row for each stack, route and type that ever had a block */
    VEC(struct live_levels { uint64_t at[LIVE_STEPS + 1]; }) levels; /* as those rows */
};

/* All zeros is an empty one. */
struct live_log {
    struct live_kept of[LIVE_KINDS];
};

void live_log_release(struct live_log *log);

int64_t live_step_time(struct window window, size_t step);
/* The first step at or after the time, or the last. */
size_t live_step_at(struct window window, int64_t time_ns);
/* Without what the runtime took for itself. */
uint64_t live_level(const struct live_kept *kept, size_t step);
/*
 * Adds what each method has gained between two steps, spread over its stacks that grew. A row's
 * name is its route, as sample_route_name gives it.
 */
void live_gains(const struct live_kept *kept, const struct model *model, size_t from, size_t to,
                struct breakdown *gains);
