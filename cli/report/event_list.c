#include "cli/report/event_list.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/base/json.h"
#include "cli/base/text.h"
#include "cli/report/events.h"
#include "cli/report/payload.h"
#include "cli/report/time_order.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

struct lister {
    const struct model *model;
    const char *matching;
    bool json;
    struct time_order order;
    struct buf scratch;
    struct map json_names; /* by function */
    bool begun;
    int write_error;
};

static bool has_thread(const struct model_event *event)
{
    return event->raw->thread_id != SELFTRACE_NO_THREAD;
}

static const uint32_t *stack_of(const struct lister *lister, const struct model_event *event,
                                size_t *depth)
{
    *depth = 0;
    return event->stack == STACK_NONE ? NULL : model_stack(lister->model, event->stack, depth);
}

static enum frame_kind kind_at(const struct lister *lister, const struct model_event *event,
                               size_t index)
{
    return stack_table_location(&lister->model->stacks, event->stack, index).kind;
}

static void put_text(struct lister *lister, const struct model_event *event, struct buf *out)
{
    buf_printf(out, "%12.6f %u/", (double)event->time_ns / NS_PER_S,
               event->process->info.process_id);
    if (has_thread(event))
        buf_printf(out, "%" PRIu64 " ", event->raw->thread_id);
    else
        buf_put_text(out, "- ");
    text_put_visible(out, event->kind->provider);
    buf_put_u8(out, '/');
    text_put_visible(out, event->kind->name);

    json_t *fields = payload_json(event);
    buf_clear(&lister->scratch);
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        buf_printf(&lister->scratch, " %s=", json_object_iter_key(at));
        report_json_put(&lister->scratch, json_incref(json_object_iter_value(at)), JSON_COMPACT);
    }
    text_put_visible(out, buf_text(&lister->scratch));
    json_decref(fields);
    buf_put_u8(out, '\n');

    size_t depth;
    const uint32_t *stack = stack_of(lister, event, &depth);
    while (depth-- > 0) {
        buf_put_text(out, "               at ");
        text_put_visible(out, model_function_name(lister->model, stack[depth]));
        buf_put_text(out,
                     kind_at(lister, event, depth) == FRAME_INLINED ? INLINED_MARK "\n" : "\n");
    }
}

/* As a GUID, or null for all zeros. */
static json_t *activity_json(const uint8_t id[16])
{
    static const uint8_t none[16],
        order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    if (memcmp(id, none, sizeof none) == 0)
        return json_null();
    char text[40], *at = text;
    for (size_t i = 0; i < sizeof order; i++)
        at += snprintf(at, 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", id[order[i]]);
    return json_string(text);
}

/* Most of a list is the same few names, so each is escaped once. */
static void put_json_stack(struct lister *lister, const struct model_event *event, struct buf *out)
{
    size_t depth;
    const uint32_t *stack = stack_of(lister, event, &depth);
    while (depth-- > 0) {
        struct map_entry *name = map_add_u64(&lister->json_names, stack[depth], NULL);
        if (!name->pointer) {
            struct buf text = {0};
            report_json_put(&text,
                            report_json_text(model_function_name(lister->model, stack[depth])),
                            JSON_ENSURE_ASCII);
            name->pointer = buf_take_text(&text);
        }
        buf_put_text(out, name->pointer);
        buf_put_text(out, depth > 0 ? ", " : "");
    }
}

static void put_json_kinds(const struct lister *lister, const struct model_event *event,
                           struct buf *out)
{
    size_t depth;
    stack_of(lister, event, &depth);
    while (depth-- > 0) {
        buf_put_u8(out, '"');
        buf_put_text(out, frame_kind_names[kind_at(lister, event, depth)]);
        buf_put_text(out, depth > 0 ? "\", " : "\"");
    }
}

static void put_json(struct lister *lister, const struct model_event *event, struct buf *out)
{
    json_t *before = json_pack(
        "{sI so so so so so so}", "time_us", (json_int_t)(event->time_ns / (int64_t)NS_PER_US),
        "pid", report_json_number(event->process->info.process_id), "thread",
        has_thread(event) ? report_json_number(event->raw->thread_id) : json_null(), "provider",
        report_json_text(event->kind->provider), "id", report_json_number(event->kind->id), "name",
        report_json_text(event->kind->name), "fields", payload_json(event));
    json_t *after =
        json_pack("{so so}", "activity_id", activity_json(event->raw->activity_id),
                  "related_activity_id", activity_json(event->raw->related_activity_id));
    buf_put_u8(out, '{');
    report_json_put(out, before, JSON_EMBED | JSON_ENSURE_ASCII);
    buf_put_text(out, ", \"stack\": [");
    put_json_stack(lister, event, out);
    buf_put_text(out, "], \"frame_kinds\": [");
    put_json_kinds(lister, event, out);
    buf_put_text(out, "], ");
    report_json_put(out, after, JSON_EMBED | JSON_ENSURE_ASCII);
    buf_put_u8(out, '}');
}

static void write_up_to(struct lister *lister, uint64_t timestamp)
{
    time_order_write(&lister->order, timestamp);
    if (!lister->write_error && ferror(lister->order.out))
        lister->write_error = errno ? errno : EIO;
}

/* Not before the trace has proved readable, so that a failure leaves no half of a report. */
static void begin(struct lister *lister)
{
    if (!lister->begun && lister->json)
        fputs("{\"events\": [\n", lister->order.out);
    lister->begun = true;
}

static void on_event(void *context, const struct model_event *event)
{
    struct lister *lister = context;
    begin(lister);
    if (!lister->write_error && events_match(event->kind, lister->matching)) {
        struct buf text = {0};
        if (lister->json)
            put_json(lister, event, &text);
        else
            put_text(lister, event, &text);
        time_order_add(&lister->order, event->raw->timestamp, buf_take_text(&text));
    }
    if (event->raw->sorted)
        write_up_to(lister, event->raw->timestamp);
}

static void on_run_ended(void *context)
{
    struct lister *lister = context;
    begin(lister);
    write_up_to(lister, UINT64_MAX);
}

/* The caveats become further members of the object that is already open. */
static void end_json(struct sheet *sheet, const struct model *model)
{
    report_put_caveats(sheet, model);
    buf_put_text(sheet->out, "\n], ");
    report_json_put(sheet->out, sheet_take_json(sheet), JSON_EMBED | JSON_ENSURE_ASCII);
    buf_put_text(sheet->out, "}\n");
}

bool event_list_write(struct sheet *sheet, struct report_request *request, struct error *error)
{
    struct lister lister = {
        .model = &request->model,
        .matching = request->options.event_name,
        .json = sheet->object,
        .order = {.out = request->stream, .separator = sheet->object ? ",\n" : ""},
    };
    struct model_observer observer = {
        .event = on_event, .run_ended = on_run_ended, .context = &lister};
    struct model_options observed = request->loading;
    observed.observer = &observer;
    bool ok = model_load(&request->model, request->trace, &observed, error);
    if (ok && lister.write_error)
        ok = error_set_system(error, lister.write_error, "cannot write the list");
    if (ok && lister.json)
        end_json(sheet, &request->model);
    time_order_release(&lister.order);
    buf_release(&lister.scratch);
    MAP_FOREACH (name, &lister.json_names)
        free(name->pointer);
    map_release(&lister.json_names);
    return ok;
}
