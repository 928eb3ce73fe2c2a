/* The output of `stacks --async`. */
#include <inttypes.h>

#include "cli/dump/awaits.h"
#include "cli/dump/examine.h"
#include "cli/dump/session.h"

static const struct {
    const char *key, *words;
} causes[] = {
    [AWAIT_OTHER] = {"other", "something else"},
    [AWAIT_TASK] = {"task", "a task"},
    [AWAIT_SEMAPHORE] = {"semaphore", "a semaphore"},
    [AWAIT_TIMER] = {"timer", "a timer"},
    [AWAIT_CANCELLATION] = {"cancellation", "a cancellation"},
    [AWAIT_SOCKET] = {"socket", "a socket"},
    [AWAIT_PIPE] = {"pipe", "a pipe"},
    [AWAIT_CHANNEL] = {"channel", "a channel"},
    [AWAIT_POOL] = {"pool", "a thread of the pool"},
    [AWAIT_RUNNING] = {"running", "code that is on a thread"},
};

static void put_heading(struct sheet *sheet, const struct await_stack *group)
{
    sheet_gap(sheet);
    sheet_put(sheet, "%s%zu await%s", group->is_deadlocked ? "Deadlock: " : "", group->count,
              group->count == 1 ? "" : "s");
    if (group->route)
        sheet_put(sheet, " of %s", group->route);
    sheet_put(sheet, ", for %s",
              group->cause == AWAIT_OTHER && group->awaited ? group->awaited
                                                            : causes[group->cause].words);
    if (group->holding_frame != SIZE_MAX)
        sheet_put(sheet, " %s", await_holder_words(group));
    else if (group->holder)
        sheet_put(sheet, " that %s %s", dump_place_text(sheet, group->holder),
                  group->is_inferred ? "seems to hold" : "holds");
    if (group->is_abandoned)
        sheet_put(sheet, ", which nothing refers to any more");
    sheet_end_line(sheet);
}

static void put_group(struct sheet *sheet, const struct await_stack *group)
{
    sheet_object(sheet, NULL);
    sheet_value(sheet, "count", AS_COUNT(group->count));
    sheet_value(sheet, "waits_for", AS_TEXT(causes[group->cause].key));
    sheet_value(sheet, "awaited_type", AS_TEXT(group->awaited));
    sheet_value(sheet, "route", AS_TEXT(group->route));
    sheet_value(sheet, "holder", AS_TEXT(group->holder ? group->holder->name : NULL));
    sheet_value(sheet, "holder_inferred", AS_FLAG(group->is_inferred));
    sheet_value(sheet, "deadlocked", AS_FLAG(group->is_deadlocked));
    sheet_value(sheet, "abandoned", AS_FLAG(group->is_abandoned));
    sheet_value(sheet, "blocks_thread", AS_FLAG(group->blocks_thread));
    sheet_value(sheet, "cut", AS_FLAG(group->is_cut));
    put_heading(sheet, group);
    sheet_list(sheet, "frames");
    for (size_t i = 0; i < group->frames.count; i++) {
        sheet_object(sheet, NULL);
        dump_place_list(sheet, "name", group->frames.items[i]);
        sheet_value(sheet, "holds", AS_FLAG(i == group->holding_frame));
        sheet_end(sheet);
        sheet_say(sheet, "    %s%s", dump_place_text(sheet, group->frames.items[i]),
                  i == group->holding_frame ? "  (holds it)" : "");
    }
    sheet_end(sheet);
    if (group->blocks_thread || group->is_cut)
        sheet_say(sheet, "    %s",
                  group->is_cut ? "[several callers, or unknown ones]" : "[a blocked thread]");
    sheet_end(sheet);
}

static bool print(struct dump_process *process, void *context, FILE *out, struct error *error)
{
    (void)out;
    static struct dump_heap heap;
    static await_stacks groups;
    struct sheet *sheet = context;
    if (!dump_heap_open(&heap, process, error) || !dump_awaits_find(&groups, &heap, error))
        return false;
    size_t total = await_stacks_total(&groups);
    sheet_put(sheet, ": %zu pending await%s", total, total == 1 ? "" : "s");
    sheet_value(sheet, "await_count", AS_COUNT(total));
    sheet_list(sheet, "groups");
    VEC_FOREACH (group, &groups)
        put_group(sheet, group);
    sheet_end(sheet);
    dump_sheet_print(sheet, &heap);
    return true;
}

bool dump_awaits_print(const struct dump_target *target, const char *dac, struct sheet *sheet,
                       struct error *error)
{
    return dump_examine(target, &(struct dump_question){dac, print, NULL, sheet}, error);
}
