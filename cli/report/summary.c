#include "cli/report/summary.h"

#include "cli/report/events.h"
#include "cli/report/finding_list.h"
#include "cli/report/incident.h"
#include "cli/report/own_code.h"
#include "cli/report/process_facts.h"
#include "cli/report/top.h"

void summary_put(struct sheet *sheet, const struct model *model, const struct analyses *analyses,
                 const struct report_options *options)
{
    sheet->label_width = SUMMARY_LABEL_WIDTH;
    process_facts_put(sheet, model, analyses);
    if (analyses && analyses->processes.count == 1)
        incident_put_ending(sheet, model, analyses->processes.items);
    if (analyses)
        finding_list_put(sheet, analyses, options->same_selection);
    else
        sheet_remark(sheet, "Findings need a file, since a pipe can be read only once.");
    own_code_put_methods(sheet, model, options->view);
    if (analyses)
        own_code_put_routes(sheet, analyses);
    own_code_put_split(sheet, model, options->view);
    sheet_gap(sheet);
    top_put(sheet, model, options);
    if (sheet->object)
        events_put_counts(sheet, model, NULL);
}

static bool write_summary(struct sheet *sheet, struct report_request *request, struct error *error)
{
    bool is_pipe = !request->trace->runs.items[0].files[0].is_regular;
    struct analyses *analyses = &request->analyses;
    analyses_init(analyses, &request->model, ANALYSIS_FINDINGS | ANALYSIS_ROUTES);
    request->loading.with_lines = !is_pipe; /* for the findings */
    if (!report_load(request, is_pipe ? NULL : &analyses->observer, error))
        return false;
    summary_put(sheet, &request->model, is_pipe ? NULL : analyses, &request->options);
    return true;
}

const struct report summary_report = {
    .name = "summary",
    .help = "Findings, your heaviest methods and routes, and where the time goes.",
    .flags = TAKES_VIEW | TAKES_NUMBER | TAKES_INCLUSIVE,
    .write = write_summary,
};
