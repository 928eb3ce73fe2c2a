/* A rule of --fail-on, such as `cpu>10%` or `method:Cart.Total>50ms`: a bound on growth. */
#pragma once

#include "cli/diff/side.h"

struct rule {
    const char *text;
    char *name;     /* of a method or a type; NULL for a total */
    size_t measure; /* for a method, it is the view that is compared */
    bool relative;
    double limit; /* a percentage, or in the model's unit */
    enum view_unit unit;
};

/* Points into `text`. Release it either way. */
bool rule_parse(struct rule *rule, const char *text, struct error *error);
/* Sets `measure` or `name` from what precedes the >, which it may change. The limit is known. */
typedef bool rule_subject_fn(struct rule *rule, char *subject, struct error *error);
/* The same as rule_parse, for other measures than those of traces. */
bool rule_parse_with(struct rule *rule, const char *text, rule_subject_fn *parse,
                     const char *example, struct error *error);
/* Gives a method's rule its view. Fails if the limit is in a unit that its measure has not. */
bool rule_settle(struct rule *rule, enum view view, struct error *error);
/* Whether the growth is over the limit, be it noise or not. */
bool rule_is_exceeded(const struct rule *rule, const struct change *change);
void rule_release(struct rule *rule);
