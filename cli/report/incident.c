#include "cli/report/incident.h"

#include <inttypes.h>
#include <math.h>

#include "cli/base/text.h"
#include "cli/report/breakdown_table.h"
#include "cli/report/container.h"
#include "lib/base/ascii.h"

enum {
    TRIGGERS_SHOWN = 3,
    MARKS_SHOWN = 5,
    ALLOCATIONS_SHOWN = 5,
};

static void put_value(struct buf *out, const struct fired_trigger *trigger)
{
    double value = trigger->value;
    bool fits = value >= 0 && value < 1e18;
    if (strcmp(trigger->unit, "percent") == 0)
        buf_printf(out, "%.0f%%", value);
    else if (strcmp(trigger->unit, "bytes") == 0 && fits)
        cell_put(out, AS_BYTES((uint64_t)value));
    else if (strcmp(trigger->unit, "seconds") == 0 && fits && value < 1e9)
        cell_put(out, AS_DURATION((uint64_t)(value * NS_PER_S)));
    else
        buf_printf(out, "%.6g%s", value, strcmp(trigger->unit, "per_second") == 0 ? "/s" : "");
}

/* An event or a crash has no value. */
static bool has_value(const struct fired_trigger *trigger)
{
    return isfinite(trigger->value) && (trigger->unit[0] || strpbrk(trigger->when, "<>"));
}

void incident_put_trigger(struct buf *out, const struct fired_trigger *trigger)
{
    text_printf(out, "%s fired at %.1f s: %s", trigger->name, (double)trigger->time_ns / NS_PER_S,
                trigger->when);
    if (trigger->held_ns > 0)
        buf_printf(out, " for %s", duration_text(trigger->held_ns).text);
    if (has_value(trigger)) {
        buf_put_text(out, ", at ");
        put_value(out, trigger);
    }
    if (trigger->detail[0])
        text_printf(out, " (%s)", trigger->detail);
}

struct busiest {
    uint64_t cpu_ns, method_ns;
    const char *method;
};

static struct busiest busiest_at(const struct model *model, const struct process_analysis *process,
                                 size_t trigger)
{
    struct busiest busiest = {0};
    if (trigger < process->cpu.at_triggers.count) {
        const struct breakdown *cpu = &process->cpu.at_triggers.items[trigger];
        busiest.cpu_ns = cpu->weight;
        breakdown_blame(cpu, model, &busiest.method, &busiest.method_ns);
    }
    return busiest;
}

static bool is_worth_telling(const struct fired_trigger *trigger, struct busiest busiest)
{
    bool is_about_cpu = has_prefix(trigger->when, "cpu") || has_prefix(trigger->when, "throttling");
    return busiest.method &&
           (is_about_cpu || busiest.method_ns >= window_length(trigger_window(trigger)) / 4);
}

static void put_triggers(struct sheet *sheet, const struct model *model,
                         const struct process_analysis *process, bool in_full)
{
    const struct moments *moments = &process->process->moments;
    size_t first = moments->triggers.count - MIN(moments->triggers.count, TRIGGERS_SHOWN);
    if (first > 0) {
        sheet_line(sheet, "Trigger");
        sheet_put(sheet, "%" PRIu64 " fired before these", first + moments->triggers_left_out);
    }
    for (size_t i = first; i < moments->triggers.count; i++) {
        const struct fired_trigger *trigger = &moments->triggers.items[i];
        SCOPED(buf) text = {0};
        incident_put_trigger(&text, trigger);
        sheet_line(sheet, "Trigger");
        sheet_put(sheet, "%s", buf_text(&text));
        struct busiest busiest = busiest_at(model, process, i);
        if (!in_full || !is_worth_telling(trigger, busiest))
            continue;
        int64_t from_ns = MAX(trigger_window(trigger).from_ns, process->window.from_ns);
        sheet_line(sheet, "");
        sheet_put(sheet, "from %.1f s until then, %s of CPU time, %.0f%% of it in %s",
                  (double)from_ns / NS_PER_S, duration_text(busiest.cpu_ns).text,
                  percent_of(busiest.method_ns, busiest.cpu_ns), busiest.method);
    }
}

static void put_marks(struct sheet *sheet, const struct moments *moments)
{
    size_t first = moments->marks.count - MIN(moments->marks.count, MARKS_SHOWN);
    if (first > 0) {
        sheet_line(sheet, "Mark");
        sheet_put(sheet, "%zu before these, which --format json lists", first);
    }
    for (size_t i = first; i < moments->marks.count; i++) {
        sheet_line(sheet, "Mark");
        sheet_figure(sheet, NULL, "at #", AS_MOMENT(moments->marks.items[i].time_ns));
        sheet_put(sheet, ": %s", moments->marks.items[i].text);
    }
}

static void put_ending(struct sheet *sheet, const struct model *model,
                       const struct process_analysis *process)
{
    const struct breakdown_table table = {&process->allocations.last, BREAKDOWN_OF_BYTES,
                                          .name = {"type", "Type"}};
    bool has_allocations = process->recorded & ANALYSIS_ALLOC;
    container_put_ending(sheet, process);
    bool wants_profile = (process->process->info.flags & SELFTRACE_CHUNK_DOTNET) &&
                         !(process->recorded & ANALYSIS_LIVE);
    if (has_allocations || wants_profile)
        sheet_line(sheet, "Allocated");
    sheet_figure(sheet, "allocated_bytes", "about # in its last 10 s",
                 known_if(has_allocations, AS_BYTES(process->allocations.last.weight)));
    if (!has_allocations && wants_profile)
        sheet_put(sheet, "not recorded; the profile alloc tells what, and where");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "types", "By type");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "stacks", "By stack");
}

void incident_put_ending(struct sheet *sheet, const struct model *model,
                         const struct process_analysis *process)
{
    if (sheet->object || !process_was_cut_short(process->process) ||
        !(process->recorded & (ANALYSIS_CONTAINER | ANALYSIS_ALLOC)))
        return;
    sheet_remark(sheet, "Before the trace broke off");
    struct sheet brief = sheet_open(sheet->out, false, sheet->width);
    brief.label_width = SUMMARY_LABEL_WIDTH;
    brief.rows = MIN(sheet->rows, ALLOCATIONS_SHOWN);
    put_ending(&brief, model, process);
    sheet_close(&brief);
}

static void list_moments(struct sheet *sheet, const struct model *model,
                         const struct process_analysis *process)
{
    static const struct column of_triggers[] = {
        {"name", NULL},   {"time_us", NULL}, {"when", NULL},          {"value", NULL},
        {"unit", NULL},   {"detail", NULL},  {"held_us", NULL},       {"actions", NULL},
        {"cpu_us", NULL}, {"method", NULL},  {"method_cpu_us", NULL},
    };
    static const struct column of_marks[] = {{"time_us", NULL}, {"thread", NULL}, {"text", NULL}};
    const struct moments *moments = &process->process->moments;
    sheet_table(sheet, "triggers", NULL, of_triggers, COUNT_OF(of_triggers));
    for (size_t i = 0; i < moments->triggers.count; i++) {
        const struct fired_trigger *trigger = &moments->triggers.items[i];
        struct busiest busiest = busiest_at(model, process, i);
        sheet_row(sheet,
                  (struct cell[]){
                      AS_TEXT(trigger->name), AS_MOMENT(trigger->time_ns), AS_TEXT(trigger->when),
                      known_if(has_value(trigger) && fabs(trigger->value) < 1e300,
                               AS_RATE(trigger->value)),
                      AS_TEXT(trigger->unit), AS_TEXT(trigger->detail),
                      AS_DURATION(trigger->held_ns), AS_TEXT(trigger->actions),
                      known_if(i < process->cpu.at_triggers.count, AS_DURATION(busiest.cpu_ns)),
                      AS_TEXT(busiest.method),
                      known_if(busiest.method, AS_DURATION(busiest.method_ns))});
    }
    sheet_end_table(sheet, 0);
    sheet_table(sheet, "marks", NULL, of_marks, COUNT_OF(of_marks));
    VEC_FOREACH (mark, &moments->marks)
        sheet_row(sheet, (struct cell[]){AS_MOMENT(mark->time_ns), AS_COUNT(mark->thread_id),
                                         AS_TEXT(mark->text)});
    sheet_end_table(sheet, 0);
}

void incident_put(struct sheet *sheet, const struct model *model,
                  const struct process_analysis *process, bool in_full)
{
    bool has_readings = process->recorded & ANALYSIS_CONTAINER;
    bool was_cut_short = process_was_cut_short(process->process);
    sheet_value(sheet, "container", AS_UNKNOWN);
    sheet_value(sheet, "cut_short", AS_UNKNOWN);
    if (in_full && has_readings) {
        sheet_object(sheet, "container");
        container_put_figures(sheet, process);
        sheet_end(sheet);
    }
    if (!in_full && has_readings && was_cut_short)
        container_put_ending(sheet, process);
    if (sheet->object && was_cut_short) {
        sheet_object(sheet, "cut_short");
        put_ending(sheet, model, process);
        sheet_end(sheet);
    }
    if (sheet->object)
        list_moments(sheet, model, process);
    else
        put_triggers(sheet, model, process, in_full);
    if (in_full)
        put_marks(sheet, &process->process->moments);
}
