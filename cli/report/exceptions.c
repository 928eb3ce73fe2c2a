#include "cli/report/breakdown_table.h"
#include "cli/report/report.h"

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    const struct breakdown *thrown = &process->exceptions;
    bool may_lack = process->process->losses.count > 0 && !process->process->thrown.known;
    sheet_line(sheet, "Thrown");
    sheet_figure(sheet, "count", may_lack ? "at least #" : "#", AS_COUNT(thrown->weight));
    sheet_figure(sheet, "per_second", "# a second",
                 AS_RATE(window_rate(process->window, thrown->weight)));
    uint64_t unrecorded = process_unrecorded_exceptions(process->process);
    bool is_whole = thrown->weight == process->process->view_samples[VIEW_EXCEPTIONS];
    sheet_figure(sheet, "without_event",
                 !unrecorded ? NULL
                 : is_whole  ? "and # more that have no event"
                             : "and in the whole trace # more that have no event",
                 known_if(process->process->thrown.known, AS_COUNT(unrecorded)));
    uint64_t estimated = process->process->thrown.skipped;
    if (estimated > 0) {
        sheet_line(sheet, "Estimates");
        sheet_figure(sheet, "estimated",
                     is_whole ? "the tables scale a sample to # of them"
                              : "the tables scale a sample, in the whole trace to # exceptions",
                     AS_COUNT(estimated));
    }

    const struct breakdown_table table = {thrown, BREAKDOWN_OF_EVENTS, process->window,
                                          .name = {"type", "Type"},
                                          .detail = {"message", "Message"}};
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "types", "By type");
    struct breakdown_table messages = table;
    messages.name.heading = NULL;
    breakdown_table_put(sheet, model, &messages, BREAKDOWN_BY_DETAIL, "messages", "By message");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "methods", "By method");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "stacks", "By stack");
}

const struct report exceptions_report = {
    .name = "exceptions",
    .help = "Exceptions by type, message, method and stack.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_EXCEPTIONS,
    .fill = fill,
    .events = "exceptions",
    .profile = "exceptions",
};
