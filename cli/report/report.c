#include "cli/report/report.h"

#include "cli/model/contexts.h"
#include "cli/report/events.h"

bool report_write(struct sheet *sheet, struct report_request *request, struct error *error)
{
    const struct report *report = request->report;
    if (!(report->write ? report->write : report_write_analysis)(sheet, request, error))
        return false;
    report_put_caveats(sheet, &request->model);
    return true;
}

void report_request_release(struct report_request *request)
{
    analyses_release(&request->analyses);
    model_release(&request->model);
}

bool report_load(struct report_request *request, const struct model_observer *observer,
                 struct error *error)
{
    struct model_options loading = request->loading;
    loading.observer = observer;
    if (!model_load(&request->model, request->trace, &loading, error))
        return false;
    if (!request->options.view_given)
        request->options.view = model_default_view(&request->model);
    return model_check_view(&request->model, request->options.view, error) ||
           error_prefix(error, "%s", request->trace->path);
}

static bool check_requests_selected(struct report_request *request, struct error *error)
{
    const struct selection *selection = &request->loading.selection;
    VEC_FOREACH (process, &request->analyses.processes) {
        const struct net_log *log = requests_of(process);
        if (log->operations.count + log->unfinished.count > 0)
            return true;
    }
    if (request->model.route_filters)
        return model_check_routes(&request->model, request->trace->path, selection, error);
    return error_set(error,
                     "%s: no request was recorded with that %s; the profile requests records them",
                     request->trace->path, selection->trace_id ? "trace id" : "route");
}

bool report_write_analysis(struct sheet *sheet, struct report_request *request, struct error *error)
{
    const struct report *report = request->report;
    const struct selection *selection = &request->loading.selection;
    if (report->analysis != ANALYSIS_LABELS &&
        (selection->label || selection->split == SPLIT_LABEL))
        return error_set(error, "labels are on samples, and not on the events that %s reads",
                         report->name);
    bool is_by_request = selection_is_by_request(selection);
    if (is_by_request && !(report->flags & TAKES_ROUTE))
        return error_set(
            error, "%s is about the whole process, so --route and --trace-id cannot select in it",
            report->name);
    struct analyses *analyses = &request->analyses;
    analyses_init(analyses, &request->model, report->analysis);
    analyses->is_chosen = events_match;
    analyses->chosen_text = request->options.event_name;
    struct model_options loading = request->loading;
    loading.observer = &analyses->observer;
    bool has_requests = analyses->wanted & ANALYSIS_SERVED;
    analyses->selection = selection;
    /* A request that has no sample is there all the same, and any thread may have held it up. */
    loading.selection.of_requests = has_requests && is_by_request;
    if (report->analysis & (ANALYSIS_NET | ANALYSIS_STALLS))
        loading.selection.route = loading.selection.trace_id = NULL;
    if (!model_load(&request->model, request->trace, &loading, error) ||
        (has_requests && is_by_request && !check_requests_selected(request, error)))
        return false;
    unsigned views = analysers[__builtin_ctz(report->analysis)]->views;
    if (__builtin_popcount(views) == 1 && !has_requests &&
        !model_check_routes_of_view(&request->model, (enum view)__builtin_ctz(views), error))
        return error_prefix(error, "%s", request->trace->path);
    if (!analyses_recorded(analyses, report->analysis))
        return error_set(error, "%s: the trace has no %s%s%s", request->trace->path, report->events,
                         report->profile ? "; record with --profile " : "",
                         report->profile ? report->profile : "");
    report_put_analysis(sheet, report, analyses);
    return true;
}

void report_put_analysis(struct sheet *sheet, const struct report *report,
                         const struct analyses *analyses)
{
    size_t count = 0;
    sheet_list(sheet, "processes");
    VEC_FOREACH (process, &analyses->processes) {
        if (!(process->recorded & report->analysis))
            continue;
        if (count++ > 0)
            sheet_remark(sheet, "");
        const struct run_info *info = &process->process->info;
        sheet_object(sheet, NULL);
        sheet_line(sheet, "Process");
        sheet_figure(sheet, "program", "#", AS_TEXT(info->program));
        sheet_figure(sheet, "pid", "PID #", AS_COUNT(info->process_id));
        sheet_figure(sheet, "duration_us", "over #", AS_DURATION(window_length(process->window)));
        report->fill(sheet, analyses->model, process);
        sheet_end(sheet);
    }
    sheet_end(sheet);
}

void report_put_caveats(struct sheet *sheet, const struct model *model)
{
    static const struct column columns[] = {
        {"pid", NULL}, {"cause", NULL}, {"unit", NULL}, {"count", NULL}, {"exact", NULL}};
    sheet_value(sheet, "lost", AS_COUNT(model_lost(model)));
    sheet_table(sheet, "losses", NULL, columns, COUNT_OF(columns));
    VEC_FOREACH (process, &model->processes) {
        VEC_FOREACH (loss, &process->losses)
            sheet_row(sheet,
                      (struct cell[]){AS_COUNT(process->info.process_id), AS_STRING(loss->cause),
                                      AS_STRING(loss->unit), AS_COUNT(loss->count),
                                      AS_FLAG(loss_is_exact(loss->cause))});
    }
    sheet_end_table(sheet, 0);
    const struct warnings *warnings = &model->warnings;
    sheet_value(sheet, "warnings", AS_LINES(warnings->lines.items, warnings->lines.count));
}
