#include "config/values.h"

#include <inttypes.h>

#include "lib/base/clock.h"

#define MINUTE (60 * NS_PER_S)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct unit {
    uint64_t scale;
    const char *names[6]; /* the first is the one printed */
};

/* Both lists start with the largest unit and end with one of scale 1. */
static const struct unit time_units[] = {
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hour", "hours"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {NS_PER_S, {"s", "sec", "secs", "second", "seconds"}},
    {NS_PER_MS, {"ms", "msec"}},
    {NS_PER_US, {"us"}},
    {1, {"ns"}},
};
static const struct unit size_units[] = {
    {UINT64_C(1) << 40, {"T", "TB", "TiB", "Ti"}},
    {UINT64_C(1) << 30, {"G", "GB", "GiB", "Gi"}},
    {UINT64_C(1) << 20, {"M", "MB", "MiB", "Mi"}},
    {UINT64_C(1) << 10, {"K", "KB", "KiB", "Ki"}},
    {1, {"", "B", "bytes"}},
};

/* Sums stop at UINT64_MAX, which every caller's limit refuses. */
static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t addend)
{
    uint64_t result;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, addend, &result))
        return UINT64_MAX;
    return result;
}

static struct span take_while(struct span *text, bool (*accepts)(char))
{
    struct span taken = {text->at, 0};
    while (taken.size < text->size && accepts(text->at[taken.size]))
        taken.size++;
    *text = span_after(*text, taken.size);
    return taken;
}

static bool take_char(struct span *text, char c)
{
    if (text->size == 0 || text->at[0] != c)
        return false;
    *text = span_after(*text, 1);
    return true;
}

static bool take_whole(struct span *text, uint64_t *value)
{
    struct span digits = take_while(text, is_digit);
    *value = 0;
    for (size_t i = 0; i < digits.size; i++)
        *value = multiply_add(*value, 10, (uint64_t)(digits.at[i] - '0'));
    return digits.size > 0;
}

struct decimal {
    uint64_t whole;
    struct span fraction;
};

static bool take_decimal(struct span *text, struct decimal *number)
{
    bool has_whole = take_whole(text, &number->whole);
    number->fraction = (struct span){text->at, 0};
    if (!take_char(text, '.'))
        return has_whole;
    number->fraction = take_while(text, is_digit);
    return number->fraction.size > 0;
}

static uint64_t decimal_scale(struct decimal number, uint64_t scale, uint64_t addend)
{
    uint64_t part = 0;
    for (size_t i = number.fraction.size; i-- > 0;)
        part = (part + scale * (uint64_t)(number.fraction.at[i] - '0')) / 10;
    return multiply_add(number.whole, scale, multiply_add(part, 1, addend));
}

/* 0 where there is no such unit. */
static uint64_t take_unit(struct span *text, const struct unit *units)
{
    take_while(text, is_blank);
    struct span name = take_while(text, is_letter);
    take_while(text, is_blank);
    for (const struct unit *unit = units;; unit++) {
        for (size_t i = 0; unit->names[i]; i++) {
            if (word_is(name, unit->names[i]))
                return unit->scale;
        }
        if (unit->scale == 1)
            return 0;
    }
}

bool switch_parse(struct span text, bool *value, struct error *error)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", "1", "0", NULL};
    size_t index;
    if (!word_choose(text, words, "value", &index, error))
        return false;
    *value = index % 2 == 0;
    return true;
}

bool number_parse(struct span text, uint64_t *value, struct error *error)
{
    struct span rest = text;
    if (take_whole(&rest, value) && rest.size == 0)
        return true;
    return error_set(error, "'%.*s' is not a whole number; write digits only", SPAN_SHOWN(text));
}

bool millionths_parse(struct span text, uint64_t *millionths)
{
    struct decimal number;
    if (!take_decimal(&text, &number) || text.size > 0)
        return false;
    *millionths = decimal_scale(number, MILLIONTHS, 0);
    return true;
}

void millionths_print(uint64_t millionths, struct buf *out)
{
    uint64_t fraction = millionths % MILLIONTHS;
    int digits = 6;
    buf_printf(out, "%" PRIu64, millionths / MILLIONTHS);
    if (fraction == 0)
        return;
    for (; fraction % 10 == 0; digits--)
        fraction /= 10;
    buf_printf(out, ".%0*" PRIu64, digits, fraction);
}

/* Two fields are refused: .NET reads them as hh:mm and most people as mm:ss. */
static bool read_clock_form(struct span text, uint64_t *ns)
{
    uint64_t fields[3];
    size_t count = 0;
    bool has_days = false;
    for (struct span rest = text; count < 3 && take_whole(&rest, &fields[count]); count++) {
        if (count == 0 && take_char(&rest, '.')) /* .NET writes a point after the days */
            has_days = true;
        else if (!take_char(&rest, ':'))
            break;
        text = rest;
    }
    struct decimal seconds;
    if (count < (has_days ? 3U : 2U) || !take_decimal(&text, &seconds) || text.size > 0)
        return false;
    *ns = decimal_scale(seconds, NS_PER_S, 0);
    *ns = multiply_add(fields[count - 1], MINUTE, *ns);
    *ns = multiply_add(fields[count - 2], HOUR, *ns);
    *ns = multiply_add(count == 3 ? fields[0] : 0, DAY, *ns);
    return true;
}

static bool read_unit_form(struct span text, uint64_t *ns)
{
    *ns = 0;
    for (bool first = true; first || text.size > 0; first = false) {
        struct decimal number;
        if (!take_decimal(&text, &number))
            return false;
        uint64_t scale = first && text.size == 0 ? NS_PER_S : take_unit(&text, time_units);
        if (scale == 0)
            return false;
        *ns = decimal_scale(number, scale, *ns);
    }
    return true;
}

bool duration_parse(struct span text, uint64_t *ns, struct error *error)
{
    if (span_has_any(text, ":") ? read_clock_form(text, ns) : read_unit_form(text, ns))
        return true;
    return error_set(error,
                     "'%.*s' is not a duration; write it like 500ms, 30s, 1.5m, 2h, hh:mm:ss or "
                     "dd:hh:mm:ss",
                     SPAN_SHOWN(text));
}

bool size_parse(struct span text, uint64_t *bytes, struct error *error)
{
    struct span rest = text;
    struct decimal number;
    uint64_t scale = take_decimal(&rest, &number) ? take_unit(&rest, size_units) : 0;
    if (scale == 0 || rest.size > 0)
        return error_set(error, "'%.*s' is not a size; write it like 512K, 16M or 1.5G",
                         SPAN_SHOWN(text));
    *bytes = decimal_scale(number, scale, 0);
    return true;
}

static void print_with_unit(uint64_t value, const struct unit *unit, struct buf *out)
{
    while (value % unit->scale != 0)
        unit++;
    buf_printf(out, "%" PRIu64 "%s", value / unit->scale, value ? unit->names[0] : "");
}

void duration_print(uint64_t ns, struct buf *out)
{
    print_with_unit(ns, time_units, out);
}

void size_print(uint64_t bytes, struct buf *out)
{
    print_with_unit(bytes, size_units, out);
}
