#include "cli/report/process_facts.h"

#include <inttypes.h>
#include <math.h>

#include "cli/base/text.h"
#include "cli/report/incident.h"
#include "lib/base/ascii.h"

#define BUSIEST_SHOWN 5 /* of the processes in another tool's file */

/* Per second of a thread's CPU time, as the setting is. */
static double achieved_rate(const struct process *process)
{
    if (process->sampled_cpu_ns == 0)
        return 0;
    double missed = process_missed_ticks(process) ? (double)process->unsampled_cpu_ns : 0;
    return (double)process->cpu_samples * NS_PER_S / ((double)process->sampled_cpu_ns + missed);
}

static uint64_t cpu_in_samples(const struct process *process)
{
    uint64_t ns = process->sampled_cpu_ns;
    add_saturating(&ns, process->unsampled_cpu_ns);
    return ns;
}

static void put_identity(struct sheet *sheet, const struct process *process)
{
    const char *name = process->info.program[0] ? process->info.program : process->command_line;
    sheet_line(sheet, "Process");
    sheet_put(sheet, "%s, PID %u", name ? name : "(not named)", process->info.process_id);
}

static const char *start_of(struct sheet *sheet, const struct process *process)
{
    SCOPED(buf) time = {0};
    text_put_time(&time, process->info.start_unix_ms);
    return sheet_format(sheet, "%s", buf_text(&time));
}

static void put_duration(struct sheet *sheet, const struct process *process)
{
    sheet_line(sheet, "Duration");
    sheet_put(sheet, "%s from %s", duration_text(process->duration_ns).text,
              start_of(sheet, process));
    if (process->from_agent)
        sheet_put(sheet, ", in %zu chunk%s", process->file_count,
                  process->file_count == 1 ? "" : "s");
    if (process->info.sequence > 1)
        sheet_put(sheet, "; the run began earlier (this starts at chunk %u)",
                  process->info.sequence);
}

static void put_cpu(struct sheet *sheet, const struct process *process)
{
    if (process->usage_cpu_us > 0) {
        sheet_line(sheet, "CPU time");
        if (cpu_in_samples(process) > 0)
            sheet_put(sheet, "%s in the profile; ", duration_text(cpu_in_samples(process)).text);
        sheet_put(sheet, "the kernel counted %s",
                  duration_text(process->usage_cpu_us * NS_PER_US).text);
        if (process->agent_cpu_us > 0)
            sheet_put(sheet, ", of which the agent took %s",
                      duration_text(process->agent_cpu_us * NS_PER_US).text);
    }
    sheet_line(sheet, "Samples");
    if (process->cpu_samples > 0)
        sheet_put(sheet, "%" PRIu64 ", at %.0f per second of CPU time", process->cpu_samples,
                  achieved_rate(process));
    else if (process->runtime_samples > 0)
        sheet_put(sheet, "%" PRIu64 " of wall time, from the runtime's sampler",
                  process->runtime_samples);
    else
        sheet_put(sheet, "none");
    if (process->info.sample_rate > 0)
        sheet_put(sheet, " (the rate was set to %u)", process->info.sample_rate);
}

static void put_ending(struct sheet *sheet, const struct process *process)
{
    const char *how = process->end_how;
    if (!how && process->whole && !process_was_cut_short(process))
        sheet_put(sheet, process->from_agent ? "not recorded: the run's last chunk is not here"
                                             : "not recorded; the trace is complete");
    else if (!how)
        sheet_put(sheet, "did not end cleanly: it still runs, or was killed, or the trace is cut");
    else if (strcmp(how, "exit") == 0)
        sheet_put(sheet, "exit with status %d", process->end_code);
    else if (strcmp(how, "signal") == 0)
        sheet_put(sheet, "signal %d (%s)", process->end_code, strsignal(process->end_code));
    else if (strcmp(how, "exec") == 0)
        sheet_put(sheet, "exec of another program");
    else if (strcmp(how, "stopped") == 0)
        sheet_put(sheet, "tracing stopped while the process ran");
    else if (strcmp(how, "snapshot") == 0)
        sheet_put(sheet, "a snapshot, taken while the process ran");
    else
        sheet_put(sheet, "%s", how);
}

/* Most machines refuse user_events, and the trace lacks nothing for it. */
static bool is_routine(const struct note *note)
{
    return strcmp(note->topic, "user_events") == 0 && has_prefix(note->text, "cannot open ");
}

static bool has_remarks(const struct process *process)
{
    VEC_FOREACH (note, &process->notes) {
        if (!is_routine(note))
            return true;
    }
    return process->losses.count > 0;
}

static void put_remarks(struct sheet *sheet, const struct process *process)
{
    VEC_FOREACH (loss, &process->losses) {
        sheet_line(sheet, "Lost");
        sheet_put(sheet, "%s%" PRIu64 " %s: %s", loss_is_exact(loss->cause) ? "" : "at least ",
                  loss->count, loss->unit, loss_cause_text(loss->cause));
    }
    VEC_FOREACH (note, &process->notes) {
        if (is_routine(note))
            continue;
        sheet_line(sheet, "Note");
        sheet_put(sheet, "%s: %s", note->topic, note->text);
    }
}

static uint64_t samples_of(const struct process *process)
{
    return process->cpu_samples + process->runtime_samples;
}

static void put_in_brief(struct sheet *sheet, const struct process *process)
{
    put_identity(sheet, process);
    sheet_put(sheet, ", %" PRIu64 " sample%s in %s", samples_of(process),
              samples_of(process) == 1 ? "" : "s", duration_text(process->duration_ns).text);
    if (process->from_agent || !process->whole) {
        sheet_put(sheet, "; end: ");
        put_ending(sheet, process);
    }
}

/* collect-linux records every process of the machine, however idle. */
static void put_busiest(struct sheet *sheet, const struct model *model,
                        const struct analyses *analyses)
{
    const struct process *busiest[BUSIEST_SHOWN + 1];
    size_t count = 0;
    size_t total = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        total += !process->from_agent;
        bool has_events = analyses && analyses->processes.items[i].connected;
        if (process->from_agent || (samples_of(process) == 0 && !has_events))
            continue;
        size_t at = count;
        for (; at > 0 && samples_of(busiest[at - 1]) < samples_of(process); at--)
            busiest[at] = busiest[at - 1];
        busiest[at] = process;
        count = MIN(count + 1, (size_t)BUSIEST_SHOWN);
    }
    for (size_t i = 0; i < count; i++)
        put_in_brief(sheet, busiest[i]);
    if (count < total) {
        sheet_line(sheet, "Others");
        sheet_put(sheet, "%zu with few samples or none, which --format json lists", total - count);
    }
}

static void put_in_full(struct sheet *sheet, const struct process *process)
{
    put_identity(sheet, process);
    put_duration(sheet, process);
    put_cpu(sheet, process);
    sheet_line(sheet, "End");
    put_ending(sheet, process);
    put_remarks(sheet, process);
}
static void put_processes(struct sheet *sheet, const struct model *model,
                          const struct analyses *analyses)
{
    bool in_full = model->processes.count == 1;
    size_t remarked = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        remarked += has_remarks(process);
        if (in_full)
            put_in_full(sheet, process);
        else if (process->from_agent)
            put_in_brief(sheet, process);
        if (analyses)
            incident_put(sheet, model, &analyses->processes.items[i], in_full);
    }
    if (model->processes.count <= 1)
        return;
    put_busiest(sheet, model, analyses);
    sheet_gap(sheet);
    sheet_say(sheet, "The figures below sum %zu processes; --process PID shows one.",
              model->processes.count);
    if (remarked > 0)
        sheet_say(sheet, "It also shows notes and losses, which %zu of them %s.", remarked,
                  remarked == 1 ? "has" : "have");
}

static void list_process(struct sheet *sheet, const struct process *process)
{
    static const struct column of_notes[] = {{"topic", NULL}, {"text", NULL}};
    const struct run_info *info = &process->info;
    sheet_value(sheet, "pid", AS_COUNT(info->process_id));
    sheet_value(sheet, "program", AS_TEXT(info->program));
    sheet_value(sheet, "command_line", AS_STRING(process->command_line));
    sheet_value(sheet, "run_id", AS_TEXT(info->run_id));
    sheet_value(sheet, "start_time", AS_TEXT(start_of(sheet, process)));
    sheet_value(sheet, "duration_us", AS_DURATION(process->duration_ns));
    sheet_value(sheet, "files", AS_COUNT(process->file_count));
    sheet_value(sheet, "first_chunk", known_if(process->from_agent, AS_COUNT(info->sequence)));
    sheet_value(sheet, "whole", AS_FLAG(process->whole));
    sheet_value(sheet, "samples", AS_COUNT(samples_of(process)));
    sheet_value(sheet, "rate_hz", known_if(info->sample_rate > 0, AS_COUNT(info->sample_rate)));
    sheet_value(
        sheet, "achieved_rate_hz",
        known_if(process->cpu_samples > 0, AS_REAL(round(achieved_rate(process) * 10) / 10)));
    sheet_value(sheet, "profile_cpu_us", AS_DURATION(cpu_in_samples(process)));
    sheet_value(sheet, "process_cpu_us",
                known_if(process->usage_cpu_us > 0, AS_COUNT(process->usage_cpu_us)));
    sheet_value(sheet, "agent_cpu_us",
                known_if(process->agent_cpu_us > 0, AS_COUNT(process->agent_cpu_us)));
    sheet_value(sheet, "end", AS_UNKNOWN);
    if (process->end_how) {
        sheet_object(sheet, "end");
        sheet_value(sheet, "how", AS_STRING(process->end_how));
        sheet_value(sheet, "code", AS_INTEGER(process->end_code));
        sheet_end(sheet);
    }
    sheet_table(sheet, "notes", NULL, of_notes, COUNT_OF(of_notes));
    VEC_FOREACH (note, &process->notes)
        sheet_row(sheet, (struct cell[]){AS_STRING(note->topic), AS_STRING(note->text)});
    sheet_end_table(sheet, 0);
}

/* The text is prose that chooses what to tell, while the JSON has everything of every process. */
void process_facts_put(struct sheet *sheet, const struct model *model,
                       const struct analyses *analyses)
{
    if (sheet->object) {
        sheet_list(sheet, "processes");
        for (size_t i = 0; i < model->processes.count; i++) {
            sheet_object(sheet, NULL);
            list_process(sheet, &model->processes.items[i]);
            if (analyses)
                incident_put(sheet, model, &analyses->processes.items[i], true);
            sheet_end(sheet);
        }
        sheet_end(sheet);
        return;
    }
    sheet->wraps = true;
    put_processes(sheet, model, analyses);
    sheet->wraps = false;
}
