/* The `when` of a trigger: what is watched, and the limit that it must pass. */
#pragma once

#include "config/words.h"

#define CONDITION_SUBJECT_LIMIT 400

enum condition_kind {
    CONDITION_CPU,
    CONDITION_MEMORY,
    CONDITION_THROTTLING,
    CONDITION_GC_PAUSE,
    CONDITION_EXCEPTIONS, /* their rate */
    CONDITION_EXCEPTION,
    CONDITION_STARVATION,
    CONDITION_REQUEST,
    CONDITION_COUNTER,
    CONDITION_EVENT,
    CONDITION_CRASH,
    CONDITION_KIND_COUNT,
};

enum condition_unit {
    MEASURE_NONE, /* there is no limit */
    MEASURE_NUMBER,
    MEASURE_PERCENT,
    MEASURE_PER_SECOND,
    MEASURE_BYTES,
    MEASURE_SECONDS,
};

struct condition {
    enum condition_kind kind;
    /* A glob on an exception's type or a request's path, or the SOURCE of SOURCE[NAME]; or NULL. */
    char *subject;
    char *name;        /* of the counter or the event; NULL for any event */
    bool has_event_id; /* the name is, or stands for, this id */
    uint32_t event_id;

    enum condition_unit unit;
    bool below;
    bool negative;
    uint64_t amount; /* bytes, nanoseconds or millionths */
};

/* Release `condition` either way. */
bool condition_parse(struct condition *condition, struct span text, struct error *error);
void condition_release(struct condition *condition);
/* Appends text that condition_parse reads back. */
void condition_print(const struct condition *condition, struct buf *out);
/* Whether it is a state, which can hold for a time, as opposed to something that happens. */
bool condition_can_hold(const struct condition *condition);
/* `value` is in the condition's unit. NAN passes no limit. */
bool condition_is_passed(const struct condition *condition, double value);
/* Appends the providers whose events it needs, as a provider string; counters have their own. */
void condition_print_providers(const struct condition *condition, struct buf *out);
