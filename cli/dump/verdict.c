#include "cli/dump/verdict.h"

#include "cli/base/text.h"
#include "cli/dump/examine.h"
#include "cli/dump/graph.h"
#include "cli/heap/census.h"
#include "lib/secrets/text.h"

#define INDENT "         "
#define MAX_TEXT 4096
#define AWAIT_FINDINGS 4
#define QUEUED_REQUESTS 5

static const char *next_command(struct verdict *verdict, const struct dump_finding *finding)
{
    SCOPED(buf) command = {0};
    buf_printf(&command, "selftrace %s %s", finding->command, *verdict->path == '-' ? "./" : "");
    text_put_shell_word(&command, verdict->path);
    for (size_t i = 0; i < COUNT_OF(finding->words) && finding->words[i]; i++) {
        buf_put_u8(&command, ' ');
        text_put_shell_word(&command, finding->words[i]);
    }
    if (verdict->dac) {
        buf_put_text(&command, " --dac=");
        text_put_shell_word(&command, verdict->dac);
    }
    return sheet_format(verdict->sheet, "%s", buf_text(&command));
}

static void put_detail(struct sheet *sheet, const char *label, const char *text)
{
    sheet_put(sheet, INDENT "%-7s", label);
    sheet_put_name(sheet, text, strlen(INDENT "Blame  "));
    sheet_end_line(sheet);
}

void verdict_put(struct verdict *verdict, const struct dump_finding *finding)
{
    struct sheet *sheet = verdict->sheet;
    const char *next = next_command(verdict, finding);
    if (verdict->finding_count++ == 0)
        sheet_remark(sheet, "Findings");
    sheet_object(sheet, NULL);
    sheet_value(sheet, "id", AS_TEXT(finding->id));
    sheet_value(sheet, "severity", AS_TEXT(finding->is_severe ? "severe" : "warning"));
    sheet_value(sheet, "text", AS_TEXT(finding->text));
    sheet_value(sheet, "route", AS_TEXT(finding->route));
    dump_place_list(sheet, "method", finding->blame);
    sheet_value(sheet, "next", AS_TEXT(next));
    sheet_say(sheet, "%-9s%s", finding->is_severe ? "SEVERE" : "warning", finding->text);
    if (finding->route)
        put_detail(sheet, "Route", finding->route);
    sheet_list(sheet, "details");
    for (size_t i = 0; i < VERDICT_DETAILS; i++) {
        if (!finding->details[i].text)
            continue;
        sheet_object(sheet, NULL);
        sheet_value(sheet, "label", AS_TEXT(finding->details[i].label));
        sheet_value(sheet, "text", AS_STRING(finding->details[i].text));
        sheet_end(sheet);
        put_detail(sheet, finding->details[i].label, finding->details[i].text);
    }
    sheet_end(sheet);
    if (finding->blame)
        sheet_say(sheet, INDENT "Blame  %s", dump_place_text(sheet, finding->blame));
    sheet_say(sheet, INDENT "Next   %s", next);
    sheet_end(sheet);
}

const char *verdict_text(struct verdict *verdict, uint64_t string, size_t width)
{
    SCOPED(buf) text = {0};
    if (string)
        dump_string_put(verdict->process, string, MAX_TEXT, &text);
    secrets_mask((struct secret_text){.bytes = text.data, .size = text.size});
    size_t size = MIN(text.size, width);
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    return sheet_format(verdict->sheet, "%.*s%s", (int)size, buf_text(&text),
                        size < text.size ? "..." : "");
}

/* Those that the same method keeps waiting. */
static size_t count_alike(const await_stacks *groups, const struct await_stack *one)
{
    size_t count = 0;
    VEC_FOREACH (group, groups)
        if (group->is_deadlocked && group->holder == one->holder)
            count += group->count;
    return count;
}

/* A service at rest waits on sockets, timers, channels and semaphores too, but for no request. */
static bool judge_await(struct sheet *sheet, const await_stacks *groups,
                        const struct await_stack *group, struct dump_finding *finding)
{
    *finding = (struct dump_finding){.route = group->route,
                                     .blame = dump_places_blame(&group->frames),
                                     .command = "stacks --async"};
    const char *plural = group->count == 1 ? "" : "s";
    if (group->holder) {
        finding->details[0].label = "Holder";
        finding->details[0].text = dump_place_text(sheet, group->holder);
    }
    if (group->is_deadlocked && group->held.count > 0) {
        size_t count = count_alike(groups, group);
        finding->id = "async-deadlock";
        finding->text =
            sheet_format(sheet, "A method awaits a SemaphoreSlim %s; %zu await%s on it.",
                         group->holding_frame != SIZE_MAX ? await_holder_words(group)
                                                          : "whose holder is stuck on another",
                         count, count == 1 ? " hangs" : "s hang");
    } else if (group->is_abandoned && group->route) {
        finding->id = "abandoned-await";
        finding->text = sheet_format(
            sheet, "Nothing refers any more to what %zu request%s, so no answer will come.",
            group->count, *plural ? "s await" : " awaits");
    } else if (!group->is_deadlocked && group->cause == AWAIT_SEMAPHORE && group->route &&
               group->count >= QUEUED_REQUESTS) {
        finding->id = "await-queue";
        finding->text = sheet_format(
            sheet, "%zu requests queue for a SemaphoreSlim%s.", group->count,
            group->holder || group->lacks_il
                ? ""
                : ", and no awaiting method is seen to hold it: a Release may be missing");
    }
    finding->is_severe = group->is_deadlocked || group->is_abandoned;
    return finding->id != NULL;
}

static void judge_awaits(struct verdict *verdict, const await_stacks *groups, bool severe)
{
    size_t count = 0;
    struct dump_finding finding;
    VEC_FOREACH (group, groups)
        if (judge_await(verdict->sheet, groups, group, &finding) && finding.is_severe == severe &&
            count++ < AWAIT_FINDINGS)
            verdict_put(verdict, &finding);
}

static void put_figures(struct verdict *verdict, const await_stacks *awaits,
                        const struct heap_census *census)
{
    struct sheet *sheet = verdict->sheet;
    sheet->label_width = 14;
    sheet_line(sheet, "Dump");
    sheet_figure(sheet, "dump", "#", AS_TEXT(verdict->path));
    sheet_value(sheet, "runtime", AS_TEXT(verdict->process->target->runtime_path));
    sheet_figure(sheet, "thread_count", "# threads",
                 AS_COUNT(verdict->process->target->threads.count));
    sheet_line(sheet, "Live heap");
    sheet_figure(sheet, "live_bytes", "#",
                 known_if(census, AS_BYTES(census ? census->total.bytes : 0)));
    sheet_figure(sheet, "live_count", "# objects",
                 known_if(census, AS_COUNT(census ? census->total.count : 0)));
    sheet_line(sheet, "Awaits");
    sheet_figure(sheet, "await_count", "# pending",
                 known_if(awaits, AS_COUNT(awaits ? await_stacks_total(awaits) : 0)));
}

/* What cannot be checked does not keep the rest from being told. */
static bool check(struct verdict *verdict, bool ok, const char *what, const struct error *error)
{
    if (!ok)
        warnings_add(&verdict->process->warnings, "%s not checked: %s", what, error->message);
    return ok;
}

static bool answer(struct dump_process *process, void *context, FILE *out, struct error *error)
{
    (void)out;
    static struct dump_heap heap;
    static await_stacks awaits;
    static struct heap_graph graph;
    static struct heap_census census;
    struct verdict *verdict = context;
    verdict->process = process;
    if (check(verdict, dump_heap_open(&heap, process, error), "locks, awaits and memory were",
              error))
        verdict->heap = &heap;
    bool has_awaits = verdict->heap &&
                      check(verdict, dump_awaits_find(&awaits, &heap, error), "awaits were", error);
    bool has_census =
        verdict->heap && check(verdict,
                               dump_graph_make(&graph, &heap, &process->warnings, error) &&
                                   heap_census_take(&census, &graph, true, error),
                               "memory was", error);
    put_figures(verdict, has_awaits ? &awaits : NULL, has_census ? &census : NULL);
    sheet_list(verdict->sheet, "findings");
    verdict_judge_crash(verdict);
    if (verdict->heap) {
        verdict_judge_locks(verdict);
        judge_awaits(verdict, &awaits, true);
        verdict_judge_finalizer(verdict);
        judge_awaits(verdict, &awaits, false);
    }
    if (has_census)
        verdict_judge_memory(verdict, &graph, &census);
    sheet_end(verdict->sheet);
    if (verdict->finding_count == 0)
        sheet_remark(verdict->sheet, "No findings.");
    dump_sheet_print(verdict->sheet, &heap);
    return true;
}

bool verdict_print(const char *path, const char *dac, struct sheet *sheet, struct error *error)
{
    struct verdict verdict = {.sheet = sheet, .path = path, .dac = dac};
    return dump_examine_file(path, &(struct dump_question){dac, answer, NULL, &verdict}, error);
}
