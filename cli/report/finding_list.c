#include "cli/report/finding_list.h"

#include <math.h>

#include "cli/analyses/findings.h"
#include "cli/base/text.h"
#include "lib/base/ascii.h"
#include "lib/events/selftrace_events.h"

#define INDENT "         "

const char *finding_next_command(const struct analyses *analyses, const struct finding *finding,
                                 const char *const *selection, struct buf *command)
{
    buf_clear(command);
    buf_put_text(command, "selftrace report ");
    text_put_shell_word(command, *selection);
    buf_printf(command, " %s", finding->report);
    if (finding->names_method) {
        buf_put_u8(command, ' ');
        text_put_shell_word(command, finding->method);
    }
    if (finding->route) {
        buf_put_text(command, " --route ");
        text_put_shell_word(command, finding->route);
    }
    bool picks_process = analyses->processes.count > 1;
    while (*++selection) {
        if ((picks_process && has_prefix(*selection, "--process=")) ||
            (finding->route && has_prefix(*selection, "--route=")))
            continue;
        buf_put_u8(command, ' ');
        text_put_shell_word(command, *selection);
    }
    if (picks_process)
        buf_printf(command, " --process %u", finding->pid);
    return buf_text(command);
}

/* A start-up that was recorded says too little to judge without a moment at which it ends. */
static bool is_unchecked(const struct analyses *analyses, const struct report *report)
{
    if (report->analysis != ANALYSIS_STARTUP)
        return report->profile && !analyses->model->label_filters &&
               !analyses->model->route_filters &&
               (report->analysis & ANALYSIS_FINDINGS & ~(unsigned)ANALYSIS_JIT) &&
               !analyses_recorded(analyses, report->analysis);
    VEC_FOREACH (process, &analyses->processes) {
        if (process->startup.recorded && process->startup.main.known)
            return false;
    }
    return true;
}

static bool lacks_requests(const struct analyses *analyses)
{
    static const char server[] = "Microsoft.AspNetCore.Server.Kestrel.Core";
    const struct model *model = analyses->model;
    bool serves = map_find(&model->modules, server, strlen(server)) != NULL;
    VEC_FOREACH (process, &analyses->processes)
        serves |= process->process->has_routes;
    return serves && !model->route_filters && !analyses_recorded(analyses, ANALYSIS_SERVED);
}

static void put_unchecked(struct sheet *sheet, const struct analyses *analyses)
{
    bool managed = false;
    VEC_FOREACH (process, &analyses->processes)
        managed |= process->connected || (process->process->info.flags & SELFTRACE_CHUNK_DOTNET);
    size_t count = 0;
    sheet_list(sheet, "not_checked");
    for (const struct report *const *report = reports; *report; report++) {
        if (!is_unchecked(analyses, *report))
            continue;
        sheet_value(sheet, NULL, AS_TEXT((*report)->name));
        if (managed)
            sheet_put(sheet, "%s%s", count++ ? "," : "More is checked with --profile ",
                      (*report)->profile);
    }
    if (lacks_requests(analyses)) {
        sheet_say(sheet,
                  "This is a web server: --profile requests adds each route's times and calls.");
    }
    sheet_end(sheet);
}

static void put_traced(struct sheet *sheet, const char *label, const char *text)
{
    if (!text)
        return;
    sheet_put(sheet, "%s", label);
    sheet_put_name(sheet, text, strlen(label));
    sheet_end_line(sheet);
}

static void put_finding(struct sheet *sheet, const struct analyses *analyses,
                        const struct finding *finding, const char *command)
{
    sheet_value(sheet, "id", AS_TEXT(finding->id));
    sheet_value(sheet, "pid", AS_COUNT(finding->pid));
    sheet_value(sheet, "severity", AS_TEXT(finding->severe ? "severe" : "warning"));
    sheet_value(sheet, "value", AS_REAL(round(finding->value * 100) / 100));
    sheet_value(sheet, "threshold", AS_REAL(finding->threshold));
    sheet_value(sheet, "unit", AS_STRING(finding->unit));
    sheet_value(sheet, "text", AS_TEXT(finding->text));
    sheet_value(sheet, "method", AS_STRING(finding->method));
    sheet_value(sheet, "file", AS_TEXT(model_file_name(analyses->model, finding->file)));
    sheet_value(sheet, "line", known_if(finding->file, AS_COUNT(finding->line)));
    sheet_value(sheet, "memory", AS_TEXT(finding->memory));
    sheet_value(sheet, "route", AS_TEXT(finding->route));
    sheet_value(sheet, "target", AS_TEXT(finding->target));
    sheet_value(sheet, "next", AS_TEXT(command));

    sheet_say(sheet, "%-9s%s%s", finding->severe ? "SEVERE" : "warning",
              analyses->processes.count > 1 ? sheet_format(sheet, "PID %u: ", finding->pid) : "",
              finding->text);
    put_traced(sheet, INDENT "Route  ", finding->route);
    put_traced(sheet, INDENT "Call   ", finding->target);
    if (finding->method) {
        sheet_put(sheet, INDENT "Blame  ");
        SCOPED(buf) room = {0};
        const char *line = finding_line(finding, analyses->model, &room);
        sheet_put_name(sheet, finding->method, strlen(INDENT "Blame  ") + strlen(line));
        sheet_put(sheet, "%s", line);
    } else if (finding->profile) {
        sheet_say(sheet, INDENT "Blame  not recorded; --profile %s names the method",
                  finding->profile);
    }
    sheet_say(sheet, INDENT "Next   %s", command);
}

void finding_list_put(struct sheet *sheet, const struct analyses *analyses,
                      const char *const *selection)
{
    SCOPED(findings) findings = {0};
    SCOPED(buf) command = {0};
    findings_init(&findings, analyses);
    sheet_remark(sheet, findings.all.count > 0 ? "Findings" : "No findings.");
    sheet_list(sheet, "findings");
    VEC_FOREACH (finding, &findings.all) {
        sheet_object(sheet, NULL);
        put_finding(sheet, analyses, finding,
                    finding_next_command(analyses, finding, selection, &command));
        sheet_end(sheet);
    }
    sheet_end(sheet);
    put_unchecked(sheet, analyses);
    if (analyses->model->route_filters)
        sheet_remark(sheet, "Only samples are selected by request. The process's own figures, its "
                            "events, collections, JIT work and thread pool are of all requests.");
}
