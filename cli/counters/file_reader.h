/* Sums up each series in a CSV or JSON file of dotnet-counters, or of `counters collect`. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"

#define COUNTER_FILE_LIMIT ((size_t)512 << 20)

struct counter_sum {
    bool is_rate;
    size_t source;
    double total;
    double weight; /* of a rate, its seconds; else its count of values */
};

/* All zeros is an empty one. */
struct counter_sums {
    /* "SOURCE/NAME (UNIT)[TAGS]", safe to print. A rate's unit ends in "/ sec" at any interval. */
    struct map names;
    VEC(struct counter_sum) all;
    struct map sources;
    VEC(double) seconds; /* by source: the most that one of its rates covers */
};

/* Whether a regular file starts as one of those. */
bool counters_is_file(const char *path);
/* Release `sums` either way. */
bool counter_sums_parse(struct counter_sums *sums, const char *text, size_t size,
                        struct error *error);
/*
 * For a rate, the mean of each second. A rate appears only once it has counted something, so the
 * time before that is zero. NAN where the file does not have the series.
 */
double counter_sums_mean(const struct counter_sums *sums, const char *name);
/* Whether a series of `owner` is a rate whose source `sums` has: missing there, it may be zero. */
bool counter_sums_may_omit(const struct counter_sums *sums, const struct counter_sums *owner,
                           size_t series);
const char *counter_sums_name(const struct counter_sums *sums, size_t series);
void counter_sums_release(struct counter_sums *sums);
