#include "cli/diff/rule.h"

#include <math.h>

#include "cli/counters/known.h"
#include "config/words.h"

static const struct suffix {
    const char *text;
    enum view_unit unit;
    double factor;
} suffixes[] = {
    {"", UNIT_COUNT, 1},           {"%", UNIT_COUNT, 1},         {"us", UNIT_NANOSECONDS, 1e3},
    {"ms", UNIT_NANOSECONDS, 1e6}, {"s", UNIT_NANOSECONDS, 1e9}, {"B", UNIT_BYTES, 1},
    {"kB", UNIT_BYTES, 1e3},       {"MB", UNIT_BYTES, 1e6},      {"GB", UNIT_BYTES, 1e9},
};

static bool parse_limit(struct rule *rule, struct span text)
{
    char *end;
    double number = strtod(text.at, &end);
    struct span suffix = span_trim(span_of(end));
    rule->relative = word_is(suffix, "%");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (word_is(suffix, suffixes[i].text)) {
            rule->unit = suffixes[i].unit;
            rule->limit = number * suffixes[i].factor;
            return is_digit(text.at[0]) && isfinite(rule->limit);
        }
    }
    return false;
}

static bool check_unit(const struct rule *rule, const char *measure, enum view_unit unit,
                       struct error *error)
{
    static const char *const examples[] = {
        [UNIT_NANOSECONDS] = "10%, 500us, 50ms or 2s",
        [UNIT_BYTES] = "10%, 100B, 5kB, 20MB or 1GB",
        [UNIT_COUNT] = "10% or 100",
    };
    return rule->relative || rule->limit == 0 || rule->unit == unit ||
           error_set(error, "a limit on %s is like %s", measure, examples[unit]);
}

static bool check_trace_unit(const struct rule *rule, struct error *error)
{
    return check_unit(rule, measure_name(rule->measure),
                      view_infos[measure_unit(rule->measure)].unit, error);
}

/* Whether the subject is PART:NAME. It then sets the rule's name. */
static bool take_name(struct rule *rule, const char *subject, const char *part)
{
    size_t size = strlen(part);
    if (strncasecmp(subject, part, size) != 0 || subject[size] != ':')
        return false;
    rule->name = strdup(span_trim(span_of(subject + size + 1)).at);
    return true;
}

static bool parse_trace_subject(struct rule *rule, const char *subject, struct error *error)
{
    if (take_name(rule, subject, "method"))
        return rule->name[0] || error_set(error, "name a method after method:");
    rule->is_of_route = take_name(rule, subject, "route");
    if (rule->is_of_route)
        return rule->name[0] || error_set(error, "name a route after route:");
    const char *names[MEASURE_COUNT + 3] = {[MEASURE_COUNT] = "method:NAME", "route:GLOB"};
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        names[i] = measure_name(i);
    return options_choose(subject, names, "measure", &rule->measure, error) &&
           check_trace_unit(rule, error);
}

static bool parse_heap_subject(struct rule *rule, const char *subject, struct error *error)
{
    static const char *const names[] = {"heap", "objects", "type:NAME", NULL};
    static const enum view_unit units[] = {UNIT_BYTES, UNIT_COUNT};
    if (!take_name(rule, subject, "type"))
        return options_choose(subject, names, "measure of a heap", &rule->measure, error) &&
               check_unit(rule, names[rule->measure], units[rule->measure], error);
    if (!rule->name[0])
        return error_set(error, "name a type after type:");
    rule->measure =
        !rule->relative && rule->unit == UNIT_COUNT ? HEAP_MEASURE_COUNT : HEAP_MEASURE_BYTES;
    return rule->unit != UNIT_NANOSECONDS ||
           error_set(error, "a limit on a type is like 10%%, 20MB or 1000");
}

#define LIMIT_ADVICE "the limit must be like 10%, 50ms, 20MB or 100"
#define COUNTER_ADVICE                                                                             \
    "a rule for counters is like 'alloc-rate>10%', or 'orders<5' for a fall, in the counter's "    \
    "own unit"

static bool parse_counter_subject(struct rule *rule, const char *subject, struct error *error)
{
    /* Files have an EventCounter's display name alone. */
    const struct known_counter *known = known_event_counters;
    while (known->name && !word_is(span_of(subject), known->name))
        known++;
    rule->name = strdup(known->name ? known->description : subject);
    return (subject[0] && rule->unit == UNIT_COUNT) || error_set(error, "%s", COUNTER_ADVICE);
}

static const struct rule_syntax {
    const char *signs;
    const char *without_sign, *without_limit; /* the advice for such a rule */
    bool (*parse_subject)(struct rule *rule, const char *subject, struct error *error);
} syntaxes[] = {
    [DIFF_TRACES] = {">", "a rule is like 'cpu>10%', in quotes because of the >", LIMIT_ADVICE,
                     parse_trace_subject},
    [DIFF_HEAPS] = {">", "a rule is like 'heap>10%', in quotes because of the >", LIMIT_ADVICE,
                    parse_heap_subject},
    [DIFF_COUNTERS] = {"<>", COUNTER_ADVICE, COUNTER_ADVICE, parse_counter_subject},
};

static bool parse(struct rule *rule, const struct rule_syntax *syntax, struct error *error)
{
    /* The last sign, since a name may hold others. */
    const char *limit = rule->text + strlen(rule->text);
    while (limit > rule->text && !strchr(syntax->signs, limit[-1]))
        limit--;
    if (limit == rule->text)
        return error_set(error, "%s", syntax->without_sign);
    if (!parse_limit(rule, span_trim(span_of(limit))))
        return error_set(error, "%s", syntax->without_limit);
    rule->bounds_fall = limit[-1] == '<';
    struct span before = span_trim((struct span){rule->text, (size_t)(limit - 1 - rule->text)});
    char *subject = strndup(before.at, before.size);
    bool ok = syntax->parse_subject(rule, subject, error);
    free(subject);
    return ok;
}

bool rule_parse(struct rule *rule, const char *text, enum diff_kind kind, struct error *error)
{
    *rule = (struct rule){.text = text};
    return parse(rule, &syntaxes[kind], error) || rule_blame(rule, error);
}

bool rule_settle(struct rule *rule, enum view view, struct error *error)
{
    if (rule->name)
        rule->measure = view;
    return check_trace_unit(rule, error) || rule_blame(rule, error);
}

struct gate rule_judge(const struct rule *rule, struct change change)
{
    double size = rule->bounds_fall ? -change_growth(&change) : change_growth(&change);
    bool exceeded = rule->relative ? 100 * size > rule->limit * fabs(change.a) : size > rule->limit;
    return (struct gate){rule, change, exceeded, .failed = exceeded && size > change.noise};
}

bool rule_blame(const struct rule *rule, struct error *error)
{
    return error_prefix(error, "--fail-on '%.200s'", rule->text);
}

void rule_release(struct rule *rule)
{
    free(rule->name);
}
