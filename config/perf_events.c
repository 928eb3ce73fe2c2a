#include "config/perf_events.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "config/values.h"

#define LONGEST_PERIOD UINT64_C(1000000000000)

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} counters[] = {
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"task-clock", "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

static bool find_counter(struct span name, struct perf_event_setting *event, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (word_is(name, counters[i].name) ||
            (counters[i].alias && word_is(name, counters[i].alias))) {
            memcpy(event->name, counters[i].name, strlen(counters[i].name));
            event->type = counters[i].type;
            event->config = counters[i].config;
            return true;
        }
        suggestion_offer(&suggestion, counters[i].name);
    }
    error_set(error, "unknown perf event '%.*s'", SPAN_SHOWN(name));
    return suggestion_append(&suggestion,
                             "use a counter such as page-faults or cycles, or a tracepoint such "
                             "as sched:sched_switch",
                             error);
}

/* Each half becomes the name of a folder of tracefs. */
static bool is_tracepoint_part(struct span part)
{
    for (size_t i = 0; i < part.size; i++) {
        if (!is_letter(part.at[i]) && !is_digit(part.at[i]) && part.at[i] != '_' &&
            part.at[i] != '-')
            return false;
    }
    return part.size > 0;
}

static bool take_tracepoint(struct span text, struct perf_event_setting *event, struct error *error)
{
    struct span name = text, system = span_split(&name, ":");
    name = span_trim(name);
    if (!is_tracepoint_part(system) || !is_tracepoint_part(name))
        return error_set(error, "'%.*s' is not a tracepoint; write one as sched:sched_switch",
                         SPAN_SHOWN(text));
    if (system.size + 1 + name.size >= sizeof event->name)
        return error_set(error, "a tracepoint's name is over the limit of %zu bytes",
                         sizeof event->name - 1);
    memcpy(event->name, system.at, system.size);
    event->name[system.size] = ':';
    memcpy(event->name + system.size + 1, name.at, name.size);
    event->type = PERF_TYPE_TRACEPOINT;
    return true;
}

static bool take_period(struct span rest, struct perf_event_setting *event, struct error *error)
{
    struct span value = span_split(&rest, "/"), key = span_split(&value, "=");
    if (rest.size > 0 || !word_is(key, "period"))
        return error_set(error, "only a period may follow an event, as in %s/period=100/",
                         event->name);
    if (!number_parse(span_trim(value), &event->period, error))
        return false;
    return (event->period >= 1 && event->period <= LONGEST_PERIOD) ||
           error_set(error, "the period of %s is out of range; use 1 to %" PRIu64, event->name,
                     LONGEST_PERIOD);
}

static bool add_event(struct settings *settings, struct span text, struct error *error)
{
    struct perf_event_setting event = {0};
    struct span name = span_split(&text, "/");
    if (!(span_has_any(name, ":") ? take_tracepoint : find_counter)(name, &event, error) ||
        (text.size > 0 && !take_period(text, &event, error)))
        return false;
    VEC_FOREACH (earlier, &settings->perf_events) {
        if (strcmp(earlier->name, event.name) == 0) {
            *earlier = event;
            return true;
        }
    }
    if (settings->perf_events.count == PERF_EVENT_COUNT_LIMIT)
        return error_set(error, "over the limit of %d perf events", PERF_EVENT_COUNT_LIMIT);
    return VEC_PUSH(&settings->perf_events, event) || error_set(error, "out of memory");
}

bool perf_events_add(struct settings *settings, struct span text, struct error *error)
{
    while (text.size > 0) {
        struct span item = span_split(&text, ",");
        if (item.size > 0 && !add_event(settings, item, error))
            return false;
    }
    return true;
}

void perf_events_print(const struct settings *settings, struct buf *out)
{
    VEC_FOREACH (event, &settings->perf_events) {
        buf_printf(out, "%s%s", event == settings->perf_events.items ? "" : ", ", event->name);
        if (event->period)
            buf_printf(out, "/period=%" PRIu64 "/", event->period);
    }
}
