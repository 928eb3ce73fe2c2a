/* The model's functions, by the time spent in them or under them. */
#pragma once

#include "cli/model/model.h"

enum grouping {
    BY_FUNCTION,
    BY_MODULE,
    BY_KIND,
};

/* Or a module, or a kind of code. */
struct ranked_function {
    const char *name;
    uint64_t exclusive;
    uint64_t inclusive; /* a recursive function counts once in a stack */
    uint32_t id;
};

struct ranking {
    enum view view;
    bool by_inclusive;
    bool is_mine;
    uint64_t total;
    uint64_t outside; /* where `is_mine`: of the stacks that have no frame of the user's */
    VEC(struct ranked_function) functions; /* the heaviest first; none that weigh nothing */
};

/* Keeps at most `limit`. */
void ranking_init(struct ranking *ranking, const struct model *model, enum view view,
                  bool by_inclusive, size_t limit, enum grouping grouping);
/* The same, as if stacks had only the frames of the user's own code. */
void ranking_init_mine(struct ranking *ranking, const struct model *model, enum view view,
                       bool by_inclusive, size_t limit, enum grouping grouping);
/* The index of the innermost such frame, or -1. Middleware under ASP.NET Core does not count. */
ptrdiff_t ranking_own_frame(const struct model *model, const uint32_t *frames, size_t depth);
double ranking_percent(const struct ranking *ranking, uint64_t weight);
void ranking_release(struct ranking *ranking);
