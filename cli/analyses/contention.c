#include "cli/analyses/contention.h"

#include <inttypes.h>

#include "cli/analyses/analyses.h"
#include "cli/symbols/method_name.h"
#include "lib/events/lock_fields.h"
#include "lib/events/runtime_events.h"

#define LOCK_NAME "0x%" PRIx64

static void take_event(struct process_analysis *process, const struct model_event *event)
{
    uint32_t id = event->kind->id;
    if (id != CLR_CONTENTION_START && id != CLR_CONTENTION_STOP)
        return;
    struct lock_waits *waits = &process->locks;
    struct map_entry *thread = map_add_u64(&waits->waiters, event->raw->thread_id, NULL);
    waits->still_waiting -= thread->value;
    thread->value = id == CLR_CONTENTION_START && event->selected;
    waits->still_waiting += thread->value;
}

static void take_type(struct process_analysis *process, const struct model_event *event)
{
    struct lock_type_fields told = decode_lock_type(event->raw);
    if (!told.whole)
        return;
    SCOPED(buf) lock = {0}, room = {0}, type = {0};
    buf_printf(&lock, LOCK_NAME, told.LockID);
    type_name_put(&type, event_text_in(&room, told.TypeName));
    struct map_entry *entry = map_add(&process->locks.types, lock.data, lock.size, NULL);
    if (!entry->pointer)
        entry->pointer = strdup(buf_text(&type));
    else if (strcmp(entry->pointer, buf_text(&type)) != 0)
        *(char *)entry->pointer = '\0';
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    if (sample->lock != 0)
        buf_printf(&process->name, LOCK_NAME, sample->lock);
    if (sample->lock_owner != 0)
        buf_printf(&process->detail, "%" PRIu64, sample->lock_owner);
    breakdown_add(&process->locks.ended, sample->stack, buf_text(&process->name),
                  buf_text(&process->detail), sample->weight);
}

static bool has_waits(struct process_analysis *process)
{
    return process->process->view_samples[VIEW_CONTENTION] > 0 || process->locks.still_waiting > 0;
}

const struct analyser locks_analyser = {
    .asked_by = {RUNTIME_PROVIDER, .keyword = 0x4000},
    .events = {{take_event, .provider = RUNTIME_PROVIDER},
               {take_type, SELFTRACE_PROVIDER, "LockType"}},
    .views = VIEW_BIT(VIEW_CONTENTION),
    .take_sample = take_sample,
    .finish = has_waits,
    .is_unlabelled = true,
};

void lock_waits_release(struct lock_waits *waits)
{
    breakdown_release(&waits->ended);
    map_release(&waits->waiters);
    MAP_FOREACH (entry, &waits->types)
        free(entry->pointer);
    map_release(&waits->types);
}
