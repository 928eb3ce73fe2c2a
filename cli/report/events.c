#include "cli/report/events.h"

#include <inttypes.h>

#include "cli/report/event_list.h"

enum {
    COUNT_WIDTH = 12,
    ID_WIDTH = 4,
};

bool events_match(const struct event_kind *kind, const char *text)
{
    if (!text)
        return true;
    SCOPED(buf) name = {0};
    buf_printf(&name, "%s/%s", kind->provider, kind->name);
    return strcasestr(buf_text(&name), text) != NULL;
}

void events_put_counts(struct sheet *sheet, const struct model *model, const char *matching)
{
    static const struct column columns[] = {
        {NULL, "Count"}, {"provider", NULL}, {"id", "Id"}, {"name", "Event"}, {"count", NULL}};
    uint64_t total = 0;
    sheet_table(sheet, "events", NULL, columns, COUNT_OF(columns));
    sheet_widen(sheet, 0, COUNT_WIDTH);
    sheet_widen(sheet, 2, ID_WIDTH);
    VEC_FOREACH (each, &model->catalog.kinds) {
        const struct event_kind *kind = *each;
        if (!events_match(kind, matching))
            continue;
        total += kind->count;
        const char *name = sheet_format(sheet, "%s/%s", kind->provider, kind->name);
        sheet_row(sheet, (struct cell[]){AS_COUNT(kind->count), AS_STRING(kind->provider),
                                         AS_COUNT(kind->id), shown_as(name, AS_STRING(kind->name)),
                                         AS_COUNT(kind->count)});
    }
    const char *lost =
        sheet_format(sheet, "in all; %s%" PRIu64 " lost",
                     model_lost_is_exact(model) ? "" : "at least ", model_lost(model));
    if (!sheet->object)
        sheet_row(sheet, (struct cell[]){AS_COUNT(total), AS_UNKNOWN, shown_as("", AS_UNKNOWN),
                                         AS_TEXT(lost), AS_UNKNOWN});
    sheet_end_table(sheet, 0);
}

static bool write_events(struct sheet *sheet, struct report_request *request, struct error *error)
{
    if (request->loading.selection.label)
        return error_set(error, "labels are on samples, and not on the events that events reads");
    request->loading.selection.of_events = selection_is_by_request(&request->loading.selection);
    if (request->options.list)
        return event_list_write(sheet, request, error);
    if (!model_load(&request->model, request->trace, &request->loading, error))
        return false;
    sheet->width = 0; /* the names are there to be copied into --event */
    events_put_counts(sheet, &request->model, request->options.event_name);
    return true;
}

const struct report events_report = {
    .name = "events",
    .help = "Counts of events by name, or with --list each event.",
    .flags = TAKES_LIST | TAKES_EVENT,
    .write = write_events,
};
