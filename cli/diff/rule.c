#include "cli/diff/rule.h"

#include <errno.h>

#define METHOD_PREFIX "method:"
#define DIGITS "0123456789"
#define MOST_DIGITS 18

static const struct suffix {
    const char *text;
    enum view_unit unit;
    double factor;
} suffixes[] = {
    {"", UNIT_COUNT, 1},          {"us", UNIT_NANOSECONDS, 1e3}, {"ms", UNIT_NANOSECONDS, 1e6},
    {"s", UNIT_NANOSECONDS, 1e9}, {"B", UNIT_BYTES, 1},          {"kB", UNIT_BYTES, 1e3},
    {"MB", UNIT_BYTES, 1e6},      {"GB", UNIT_BYTES, 1e9},
};

static const char *const limits_by_unit[] = {
    [UNIT_NANOSECONDS] = "10%, 500us, 50ms or 2s",
    [UNIT_BYTES] = "10%, 100B, 5kB, 20MB or 1GB",
    [UNIT_COUNT] = "10% or 100",
};

/* Changes `text`. */
static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t size = strlen(text); size > 0 && text[size - 1] == ' '; size--)
        text[size - 1] = '\0';
    return text;
}

static bool parse_limit(struct rule *rule, char *text, struct error *error)
{
    size_t size = strspn(text, DIGITS);
    if (size > 0 && text[size] == '.')
        size += 1 + strspn(text + size + 1, DIGITS);
    char number[MOST_DIGITS + 1] = "";
    if (size > 0 && size <= MOST_DIGITS) {
        memcpy(number, text, size);
        const char *suffix = trim(text + size);
        rule->limit = strtod(number, NULL);
        rule->relative = strcmp(suffix, "%") == 0;
        if (rule->relative)
            return true;
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            if (strcasecmp(suffix, suffixes[i].text) == 0) {
                rule->unit = suffixes[i].unit;
                rule->limit *= suffixes[i].factor;
                return true;
            }
        }
    }
    return error_set(error, "the limit must be like 10%%, 50ms, 20MB or 100");
}

static bool check_unit(const struct rule *rule, struct error *error)
{
    enum view_unit unit = view_infos[measure_unit(rule->measure)].unit;
    return rule->relative || rule->limit == 0 || rule->unit == unit ||
           error_set(error, "a limit on %s is like %s", measure_name(rule->measure),
                     limits_by_unit[unit]);
}

static bool parse_subject(struct rule *rule, char *text, struct error *error)
{
    if (strncasecmp(text, METHOD_PREFIX, strlen(METHOD_PREFIX)) == 0) {
        rule->name = strdup(trim(text + strlen(METHOD_PREFIX)));
        if (!rule->name)
            return error_set_system(error, ENOMEM, "cannot keep it");
        return rule->name[0] || error_set(error, "name a method after " METHOD_PREFIX);
    }
    const char *names[MEASURE_COUNT + 2] = {[MEASURE_COUNT] = (METHOD_PREFIX "NAME")};
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        names[i] = measure_name(i);
    return options_choose(text, names, "measure", &rule->measure, error) && check_unit(rule, error);
}

bool rule_parse_with(struct rule *rule, const char *text, rule_subject_fn *parse,
                     const char *example, struct error *error)
{
    *rule = (struct rule){.text = text};
    char *copy = strdup(text);
    if (!copy)
        return error_set_system(error, ENOMEM, "cannot read --fail-on");
    /* The last one, since a method's or a type's name may hold others. */
    char *sign = strrchr(copy, '>');
    if (sign)
        *sign = '\0';
    bool ok = sign ? parse_limit(rule, trim(sign + 1), error) && parse(rule, trim(copy), error)
                   : error_set(error, "a rule is like '%s', in quotes because of the >", example);
    free(copy);
    return ok || error_prefix(error, "--fail-on '%.200s'", text);
}

bool rule_parse(struct rule *rule, const char *text, struct error *error)
{
    return rule_parse_with(rule, text, parse_subject, "cpu>10%", error);
}

bool rule_settle(struct rule *rule, enum view view, struct error *error)
{
    if (rule->name)
        rule->measure = view;
    return check_unit(rule, error) || error_prefix(error, "--fail-on '%.200s'", rule->text);
}

bool rule_is_exceeded(const struct rule *rule, const struct change *change)
{
    return rule->relative ? 100 * change_growth(change) > rule->limit * change->a
                          : change_growth(change) > rule->limit;
}

void rule_release(struct rule *rule)
{
    free(rule->name);
}
