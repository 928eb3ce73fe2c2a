/* A rule of --fail-on, such as `cpu>10%`, `type:Invoice>1000` or `orders<5`, and its judge. */
#pragma once

#include "cli/diff/side.h"

enum diff_kind {
    DIFF_TRACES,
    DIFF_HEAPS,
    DIFF_COUNTERS,
};

enum heap_measure {
    HEAP_MEASURE_BYTES,
    HEAP_MEASURE_COUNT,
};

struct rule {
    const char *text;
    char *name; /* of a method, a route, a type or a counter; NULL for a total */
    bool is_of_route;
    size_t measure; /* of a trace or of a heap; for a name, it is the view that is compared */
    bool bounds_fall;
    bool relative;
    double limit; /* a percentage, or in nanoseconds, bytes or the counter's own unit */
    enum view_unit unit;
};

/* A rule, applied to one change. It borrows the rule, and owns the texts. */
struct gate {
    const struct rule *rule;
    struct change change;
    bool exceeded; /* it fails only if the change is also more than noise */
    bool failed;
    char *text;    /* safe for a terminal: "cpu>10%: 2.00 s to 2.40 s, +20.0%" */
    char *culprit; /* for a failed rule on a view's total, the function that grew most; or NULL */
};

/* Points into `text`. Release it either way. */
bool rule_parse(struct rule *rule, const char *text, enum diff_kind kind, struct error *error);
/* Gives a method's rule its view. Fails if the limit is in a unit that the view has not. */
bool rule_settle(struct rule *rule, enum view view, struct error *error);
/* The result has no texts yet. */
struct gate rule_judge(const struct rule *rule, struct change change);
/* Puts the rule before the error's message. Returns false. */
bool rule_blame(const struct rule *rule, struct error *error);
void rule_release(struct rule *rule);
