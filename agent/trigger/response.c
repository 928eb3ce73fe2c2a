#include "agent/trigger/response.h"

#include <math.h>

#include "agent/core/log.h"
#include "agent/session/ending.h"
#include "agent/session/thread_stacks.h"
#include "config/values.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/base/utf16.h"
#include "lib/events/selftrace_fields.h"

#define ACTION_ROUND_NS (20 * NS_PER_MS)
/* How long a process that is ending waits for an action, beside the time that a dump stops it. */
#define ENDING_PATIENCE_NS (10 * NS_PER_S)
#define ENDING_STEP_NS (3 * NS_PER_S)

static const struct {
    enum trigger_action bit;
    const char *what;
    const char *topic; /* of the note that says why there is none */
    action_fn *run;
} kinds[] = {
    {DO_STACKS, "stacks", "trigger_stacks", action_take_stacks},
    {DO_ASYNC, "list of awaits", "trigger_async", action_list_awaits},
    {DO_PROFILE, "profile", "trigger_profile", action_profile},
    {DO_DUMP, "dump", "trigger_dump", action_dump},
    {DO_HEAP, "heap snapshot", "trigger_heap", action_walk_heap},
};

struct response {
    struct session *session;
    struct usage_reader *reader;
    const struct trigger *trigger;
    struct snapshot *snapshot;
    struct buf payload;
    struct own_event event;
    bool process_ends;
    size_t next;          /* in `kinds` */
    struct action action; /* its trigger is NULL until that one begins */
};

/* Each dump, heap walk and copy counts on having the spare memory to itself. */
static const struct response *heavy_one;

static void put_text(struct buf *payload, struct buf *text)
{
    utf16_write(payload, buf_text(text));
    buf_clear(text);
}

static const struct definition definition = SELFTRACE_DEFINITION(TRIGGER, "Trigger");

static void make_event(struct response *response, const struct firing *firing, uint64_t now)
{
    static const char *const units[] = {
        [MEASURE_NONE] = "",           [MEASURE_NUMBER] = "",
        [MEASURE_PERCENT] = "percent", [MEASURE_PER_SECOND] = "per_second",
        [MEASURE_BYTES] = "bytes",     [MEASURE_SECONDS] = "seconds"};
    struct buf *payload = &response->payload, text = {0};
    utf16_write(payload, response->trigger->name);
    condition_print(&response->trigger->when, &text);
    put_text(payload, &text);
    buf_put(payload, &firing->value, sizeof firing->value);
    utf16_write(payload, units[firing->unit]);
    buf_printf(&text, "%.2000s", firing->detail);
    put_text(payload, &text);
    buf_put_u64(payload, firing->held_ns);
    trigger_print_actions(response->trigger->actions, &text);
    put_text(payload, &text);
    buf_release(&text);
    response->event = (struct own_event){.definition = &definition,
                                         .time = now,
                                         .thread_id = SELFTRACE_NO_THREAD,
                                         .payload = payload->data,
                                         .payload_size = payload->size};
}

/* Not by printf, which follows the host's locale. */
static void print_value(const struct firing *firing, struct buf *out)
{
    static const struct {
        double scale;
        const char *suffix;
    } units[] = {[MEASURE_NONE] = {1, ""},     [MEASURE_NUMBER] = {1, ""},
                 [MEASURE_PERCENT] = {1, "%"}, [MEASURE_PER_SECOND] = {1, "/s"},
                 [MEASURE_BYTES] = {1, ""},    [MEASURE_SECONDS] = {1000, "ms"}};
    double size = fabs(firing->value) * units[firing->unit].scale;
    if (firing->unit == MEASURE_NONE || !(size < 1e13))
        return;
    uint64_t step = size < 10 ? MILLIONTHS / 1000 : MILLIONTHS / 10;
    buf_put_text(out, firing->value < 0 ? ", at -" : ", at ");
    if (firing->unit == MEASURE_BYTES)
        buf_put_text(out, bytes_text((uint64_t)size).text);
    else
        millionths_print((uint64_t)(size * (double)MILLIONTHS / (double)step + 0.5) * step, out);
    buf_put_text(out, units[firing->unit].suffix);
}

/* The detail is the host's own text, which belongs in the trace and not in a log. */
static void announce(const struct response *response, const struct firing *firing)
{
    SCOPED(buf) text = {0};
    struct snapshot_result result;
    snapshot_poll(response->snapshot, &result);
    condition_print(&response->trigger->when, &text);
    print_value(firing, &text);
    log_warn("the trigger %s fired (%s); saving to %s", response->trigger->name, buf_text(&text),
             result.path);
}

struct response *response_start(struct session *session, struct usage_reader *reader,
                                const struct firing *firing)
{
    const struct trigger *trigger = &session->settings.triggers.items[firing->index];
    uint64_t now = clock_now();
    struct error error;
    struct response *response = calloc(1, sizeof *response);
    if (response) {
        *response = (struct response){.session = session, .reader = reader, .trigger = trigger};
        make_event(response, firing, now);
    }
    if (response && !response->payload.failed) {
        output_own_event(session->output, &response->event);
        struct snapshot_request request = {.reason = trigger->name,
                                           .time = now,
                                           .after_ns = trigger->after_ns,
                                           .without_trace = !(trigger->actions & DO_SNAPSHOT)};
        response->snapshot = output_snapshot(session->output, &request, &error);
    } else {
        error_set(&error, "out of memory");
    }
    if (response && response->snapshot) {
        announce(response, firing);
        return response;
    }
    log_warn("the trigger %s fired, and saves nothing: %s", trigger->name, error.message);
    response_free(response);
    return NULL;
}

/* False where no action is left. */
static bool find_next(struct response *response)
{
    while (response->next < COUNT_OF(kinds) &&
           !(response->trigger->actions & kinds[response->next].bit))
        response->next++;
    return response->next < COUNT_OF(kinds);
}

static void end_action(struct response *response, const char *failure)
{
    if (failure) {
        SCOPED(buf) text = {0};
        buf_printf(&text, "the trigger %s took no %s: %s", response->trigger->name,
                   kinds[response->next].what, failure);
        log_warn("%s", buf_text(&text));
        output_note(response->session->output, kinds[response->next].topic, buf_text(&text));
    } else {
        log_info("the trigger %s has its %s", response->trigger->name, kinds[response->next].what);
    }
    action_release(&response->action);
    response->next++;
    if (heavy_one == response)
        heavy_one = NULL;
}

/* False while it must wait for another's. */
static bool begin_action(struct response *response, uint64_t now)
{
    enum trigger_action kind = kinds[response->next].bit;
    if (kind & (DO_DUMP | DO_HEAP | DO_ASYNC)) {
        if (heavy_one)
            return false;
        heavy_one = response;
    }
    struct container *container = usage_reader_container(response->reader, now);
    struct container_reading reading;
    container_read(container, CONTAINER_PROCESS, &reading);
    response->action = (struct action){.trigger = response->trigger,
                                       .settings = &response->session->settings,
                                       .snapshot = response->snapshot,
                                       .firing = &response->event,
                                       .memory_room = container_memory_room(container),
                                       .anonymous_bytes = reading.anonymous_bytes};
    return true;
}

/* Returns whether the next action has ended. */
static bool advance_action(struct response *response, uint64_t now)
{
    if (!response->action.trigger && !begin_action(response, now))
        return false;
    response->action.process_ends = response->process_ends;
    enum action_state state = kinds[response->next].run(&response->action);
    if (state != ACTION_GOES_ON)
        end_action(response, state == ACTION_FAILED ? response->action.error.message : NULL);
    return state != ACTION_GOES_ON;
}

uint64_t response_advance(struct response *response, uint64_t now)
{
    while (find_next(response)) {
        if (!advance_action(response, now))
            return now + ACTION_ROUND_NS;
    }
    struct snapshot_result result;
    return snapshot_poll(response->snapshot, &result) >= SNAPSHOT_SAVED ? 0 : UINT64_MAX;
}

void response_interrupt(struct response *response, const char *why)
{
    while (find_next(response))
        end_action(response, why);
}

bool response_has_turn(const struct response *response)
{
    return heavy_one == response;
}

/* A dump stops this thread too, so turns are counted and not time. */
static bool await_action(struct response *response)
{
    for (uint64_t turn = 0; turn < ENDING_PATIENCE_NS / ACTION_ROUND_NS; turn++) {
        /* A little at a time, should a lock that the crash has left stop this thread for good. */
        if (!response->action.child.pid && !response->action.command.stream)
            ending_extend(clock_now() + ENDING_STEP_NS);
        if (advance_action(response, clock_now()))
            return true;
        thread_stacks_finish();
        bell_wait(&(struct bell){0}, clock_now() + ACTION_ROUND_NS);
    }
    return false;
}

void response_finish(struct response *response)
{
    response->process_ends = true;
    while (find_next(response)) {
        if (kinds[response->next].bit & (DO_PROFILE | DO_HEAP | DO_ASYNC)) {
            end_action(response, "the process ended first");
            continue;
        }
        if (!await_action(response))
            end_action(response, "the process ended, and could not wait for it any longer");
    }
}

void response_free(struct response *response)
{
    if (!response)
        return;
    snapshot_release(response->snapshot);
    buf_release(&response->payload);
    free(response);
}
