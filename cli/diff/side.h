/* One of the two traces of a comparison. */
#pragma once

#include "cli/analyses/analyses.h"
#include "cli/diff/noise.h"

/* What can be compared: each view, and then this, which has no stacks. */
#define MEASURE_GC_PAUSE ((size_t)VIEW_COUNT)
#define MEASURE_COUNT (MEASURE_GC_PAUSE + 1)

struct squares {
    double of[VIEW_COUNT];
};

struct route_sums {
    double weight[VIEW_COUNT];
    struct squares squares;
};

/* All zeros is an empty one. It must not move once it is loaded. */
struct side {
    struct trace trace;
    struct model model;
    struct analyses analyses;
    double scale; /* of every weight: 1, or for rates 1 / seconds */

    VEC(struct squares) squares; /* by stack; it may end before the model's stacks do */
    struct map steps;            /* by view and thread, the weight of its lightest sample */
    struct squares random;       /* of the samples that were drawn at random */
    double unseen_ns;            /* all [unsampled] time, if the kernel's tick missed work */
    struct map routes;           /* an entry's index is that of its sums */
    VEC(struct route_sums) route_sums;
};

/* Reads `trace`, which the caller has opened, in place of what was read before. */
bool side_load(struct side *side, struct model_options options, bool per_second,
               struct error *error);
void side_release(struct side *side);

/* Whether its stacks are logical, and have async callers. Only equal ones compare. */
unsigned side_detail(const struct side *side);
/* Whether the measure has the labels or routes that the selection goes by, if it does. */
bool side_can_select(const struct side *side, size_t measure);
/* Whether the measure was recorded, even if nothing happened. */
bool side_has(const struct side *side, size_t measure);
/* What is alive is no rate, and stays as it is. */
static inline double side_scale(const struct side *side, size_t measure)
{
    return view_is_level(measure) ? 1 : side->scale;
}

/* These two give scaled weights in the model's units, and put them at `index`. */
struct amounts side_stack(const struct side *side, size_t index, size_t stack, enum view view);
void side_total(const struct side *side, size_t index, size_t measure, struct totals *totals);

const char *measure_name(size_t measure);
/* The view whose unit the measure has. */
enum view measure_unit(size_t measure);
