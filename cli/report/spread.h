/* Percentiles of durations. All zeros is an empty one. */
#pragma once

#include "cli/base/sheet.h"

struct spread_value {
    uint64_t ns;
    double weight;
};

struct spread {
    VEC(struct spread_value) values;
    double count;
    uint64_t sum;
    bool sorted;
};

void spread_add(struct spread *spread, uint64_t ns);
/* One that stands for `weight` like it. */
void spread_add_estimate(struct spread *spread, uint64_t ns, double weight);
/* By nearest rank, so it is always one of the values. Unknown where there are none. */
struct cell spread_percentile(struct spread *spread, size_t percent);
void spread_release(struct spread *spread);
/* Rounded. */
struct cell estimated_count(double count);
