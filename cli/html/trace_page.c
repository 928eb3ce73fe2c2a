/* `convert --format html`: a trace's findings, timeline, flame graph and reports in one file. */
#include "cli/export/export.h"

#include "cli/analyses/findings.h"
#include "cli/base/text.h"
#include "cli/html/lanes.h"
#include "cli/html/slices.h"
#include "cli/report/finding_list.h"
#include "cli/report/incident.h"

#define REPORT_ROWS 25

static void write_facts(struct page *page, const struct model *model, enum view view)
{
    const struct process *first = model->processes.items;
    struct buf *text = &page->text;
    if (model->processes.count == 1)
        buf_put_text(text, process_name(first));
    else
        buf_printf(text, "%zu processes", model->processes.count);
    page_write_text(page, "title");

    json_file_begin(&page->out, "facts", '[');
    if (model->processes.count == 1) {
        buf_printf(text, "%u", first->info.process_id);
        page_write_fact(page, "Process");
    }
    text_put_time(text, model->start_unix_ms);
    page_write_fact(page, "Started");
    text_put_duration(text, model->to_ns - model->from_ns);
    page_write_fact(page, "Duration");
    view_put_weight(text, view, model_total(model, view));
    page_write_fact(page, view_infos[view].meaning);
    if (model->processes.count == 1 && first->command_line) {
        buf_put_text(text, first->command_line);
        page_write_fact(page, "Command");
    }
    json_file_end(&page->out, ']');
}

/* The view in which the finding's method weighs something: that of its report, where it has one. */
static const char *view_of(const struct finding *finding)
{
    if (finding->method && finding->memory && strcmp(finding->memory, "native") == 0)
        return view_names[VIEW_NATIVE_LIVE];
    for (size_t view = 0; view < VIEW_COUNT; view++) {
        if (strstr(finding->report, view_names[view]))
            return view_names[view];
    }
    return view_names[strncmp(finding->report, "gc", 2) == 0 ? VIEW_ALLOC : VIEW_CPU];
}

static void write_triggers(struct page *page, const struct process *process)
{
    VEC_FOREACH (trigger, &process->moments.triggers) {
        json_file_begin(&page->out, NULL, '{');
        json_file_text(&page->out, "severity", "trigger");
        incident_put_trigger(&page->text, trigger);
        page_write_text(page, "text");
        json_file_end(&page->out, '}');
    }
}

static void write_findings(struct page *page, const struct analyses *analyses,
                           const char *trace_name)
{
    struct json_file *out = &page->out;
    SCOPED(findings) findings = {0};
    findings_init(&findings, analyses);
    json_file_begin(out, "findings", '[');
    VEC_FOREACH (process, &analyses->model->processes)
        write_triggers(page, process);
    VEC_FOREACH (finding, &findings.all) {
        json_file_begin(out, NULL, '{');
        json_file_text(out, "severity", finding->severe ? "severe" : "warning");
        if (analyses->processes.count > 1)
            buf_printf(&page->text, "Process %u: ", finding->pid);
        buf_put_text(&page->text, finding->text);
        if (finding->route)
            buf_printf(&page->text, " Route: %s", finding->route);
        if (!finding->method && finding->profile)
            buf_printf(&page->text, " The profile %s names the method.", finding->profile);
        page_write_text(page, "text");
        json_file_text(out, "method", finding->method);
        finding_line(finding, analyses->model, &page->text);
        page_write_text(page, "line");
        json_file_text(out, "view", view_of(finding));
        finding_next_command(analyses, finding, (const char *[]){trace_name, NULL}, &page->text);
        page_write_text(page, "command");
        json_file_end(out, '}');
    }
    json_file_end(out, ']');
}

static void write_pauses(struct json_file *out, const struct analyses *analyses)
{
    json_file_begin(out, "pauses", '[');
    for (size_t i = 0; i < analyses->processes.count; i++) {
        VEC_FOREACH (pause, &analyses->processes.items[i].gc.pauses) {
            json_file_begin(out, NULL, '[');
            json_file_microseconds(out, NULL, time_since_start(pause->start_ns));
            json_file_microseconds(out, NULL, pause->duration_ns);
            json_file_end(out, ']');
        }
    }
    json_file_end(out, ']');
}

/* As steps, which add up over processes; a process's heap goes when its trace ends. */
static void write_heap_step(struct json_file *out, uint64_t time_ns, uint64_t from, uint64_t to)
{
    json_file_begin(out, NULL, '[');
    json_file_microseconds(out, NULL, time_ns);
    json_file_real(out, NULL, (double)to - (double)from);
    json_file_end(out, ']');
}

static void write_heap(struct json_file *out, const struct recording *recording)
{
    json_file_begin(out, "heap_steps", '[');
    for (size_t i = 0; i < recording->analyses.processes.count; i++) {
        const struct process *process = &recording->model.processes.items[i];
        uint64_t size = 0;
        VEC_FOREACH (collection, &recording->analyses.processes.items[i].gc.collections) {
            if (!collection->has_sizes)
                continue;
            write_heap_step(out, time_since_start(collection->start_ns), size,
                            collection->heap_after);
            size = collection->heap_after;
        }
        uint64_t end_ns = time_since_start(process->start_ns) + process->duration_ns;
        if (size > 0 && end_ns < recording->model.to_ns)
            write_heap_step(out, end_ns, size, 0);
    }
    json_file_end(out, ']');
}

/* With only the runtime's samples, `cpu` is an estimate, which is shown only when asked for. */
static bool is_worth_showing(const struct model *model, enum view view)
{
    return model_total(model, view) > 0 && (view != VIEW_CPU || model_default_view(model) == view);
}

static void write_views(struct page *page, const struct recording *recording, enum view first)
{
    struct slices slices = slices_of(&recording->model);
    SCOPED_MEMORY uint32_t *nodes = page_add_stacks(page, &recording->model);
    json_file_microseconds(&page->out, "start_us", slices.start_ns);
    json_file_microseconds(&page->out, "slice_us", slices.length_ns);
    json_file_begin(&page->out, "views", '[');
    for (size_t i = 0; i <= VIEW_COUNT; i++) {
        enum view view = i == 0 ? first : (enum view)(i - 1);
        if (i > 0 && (view == first || !is_worth_showing(&recording->model, view)))
            continue;
        page_begin_view(page, view);
        slices_write_view(&slices, page, recording, view, nodes);
        json_file_end(&page->out, '}');
    }
    json_file_end(&page->out, ']');
}

static void write_report(struct page *page, struct sheet *sheet, const char *name)
{
    sheet_end_line(sheet);
    if (page->text.size > 0)
        page_write_report(page, name);
}

static void write_reports(struct page *page, const struct recording *recording)
{
    struct sheet sheet = sheet_open(&page->text, false, 0);
    sheet.rows = REPORT_ROWS;
    json_file_begin(&page->out, "reports", '[');
    VEC_FOREACH (process, &recording->analyses.processes)
        incident_put_ending(&sheet, &recording->model, process);
    write_report(page, &sheet, "ending");
    for (const struct report *const *report = reports; *report; report++) {
        if ((*report)->fill)
            report_put_analysis(&sheet, *report, &recording->analyses);
        else if ((*report)->put_recording)
            (*report)->put_recording(&sheet, recording);
        write_report(page, &sheet, (*report)->name);
    }
    json_file_end(&page->out, ']');
    sheet_close(&sheet);
}

static bool write_file(struct recording *recording, enum view view, const char *path,
                       struct error *error)
{
    const char *trace_name = recording->trace_name;
    struct page page;
    if (!page_open(&page, path, error))
        return false;
    json_file_bool(&page.out, "compares", false);
    write_facts(&page, &recording->model, view);
    write_findings(&page, &recording->analyses, trace_name);
    page_write_warnings(&page, &recording->model.warnings);
    write_pauses(&page.out, &recording->analyses);
    write_heap(&page.out, recording);
    lanes_write_series(&page, recording);
    lanes_write_moments(&page, &recording->model);
    write_views(&page, recording, view);
    write_reports(&page, recording);
    return page_close(&page, error);
}

const struct exporter html_exporter = {
    "html",
    "html",
    "One page with findings, a timeline, a flame graph and every view.",
    write_file,
    EXPORT_REPORT,
    .analyses = ANALYSIS_ALL,
    .with_lines = true};
