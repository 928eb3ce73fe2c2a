/* The findings about threads: a crash, deadlocks, and a finalizer that is stuck. */
#include <inttypes.h>

#include "cli/dump/roots.h"
#include "cli/dump/verdict.h"
#include "lib/base/ascii.h"

#define MESSAGE_WIDTH 200
#define MAX_CAUSES 64
#define MAX_SYNC_BLOCKS (1U << 26)
#define FINALIZER_BACKLOG 10000
#define DEADLOCK_FINDINGS 3

static const char *type_of(struct dump_process *process, uint64_t object)
{
    return dump_type_name(process, dump_type_of(process, object));
}

static void show_stack(struct dump_finding *finding, struct sheet *sheet, int thread,
                       const char *more)
{
    const char *words[] = {"-c",  sheet_format(sheet, "setthread %d", thread), "-c", more, "-c",
                           "exit"};
    finding->command = "dump analyze";
    memcpy(finding->words, words, sizeof words);
}

static void exception_places(struct dump_process *process, uint64_t exception, dump_places *places)
{
    SCOPED_MEMORY dump_thrown_list frames = {0};
    dump_thrown_read(process, exception, &frames);
    VEC_FOREACH (frame, &frames)
        VEC_PUSH(places, dump_place_at(process, frame->code));
}

/* The blame is where the innermost cause was thrown. */
static void describe_exception(struct verdict *verdict, uint64_t exception,
                               struct dump_finding *finding)
{
    struct dump_process *process = verdict->process;
    finding->id = "fatal-exception";
    finding->text =
        sheet_format(verdict->sheet, "The process died of %s.", type_of(process, exception));
    for (int depth = 0; depth < MAX_CAUSES && dump_type_of(process, exception); depth++) {
        const char *message =
            verdict_text(verdict, dump_reference(process, exception, "_message"), MESSAGE_WIDTH);
        finding->details[depth > 0].label = depth ? "Cause" : "Says";
        finding->details[depth > 0].text =
            depth ? sheet_format(verdict->sheet, "%s: %s", type_of(process, exception), message)
            : *message ? message
                       : NULL;
        SCOPED_MEMORY dump_places places = {0};
        exception_places(process, exception, &places);
        if (dump_places_blame(&places))
            finding->blame = dump_places_blame(&places);
        exception = dump_reference(process, exception, "_innerException");
    }
}

void verdict_judge_crash(struct verdict *verdict)
{
    struct dump_process *process = verdict->process;
    int index = 0, count = (int)process->target->threads.count;
    while (index < count && process->target->threads.items[index].signal == 0)
        index++;
    if (index == count)
        return;
    uint32_t os_id = process->target->threads.items[index].id;
    int signal = process->target->threads.items[index].signal;
    uint64_t exception = 0;
    VEC_FOREACH (thread, &process->threads)
        if (thread->index == index)
            exception = dump_word(process, thread->data.exception_handle);
    SCOPED_MEMORY dump_places places = {0};
    dump_thread_places(process, os_id, &places);
    struct dump_finding finding = {"crash", true, .blame = dump_places_blame(&places)};
    finding.text = sheet_format(
        verdict->sheet, "The process died of signal %d (%s) on thread %d%s.", signal,
        strsignal(signal), index, places.count == 0 ? ", which ran no managed code" : "");
    if (dump_type_of(process, exception))
        describe_exception(verdict, exception, &finding);
    /* The exception of a stack overflow or of FailFast was never thrown, and has no frames. */
    SCOPED_MEMORY dump_places thrown = {0};
    exception_places(process, exception, &thrown);
    show_stack(&finding, verdict->sheet, index,
               thrown.count   ? "pe -nested -lines"
               : places.count ? "clrstack -c 50"
                              : "clrstack -all");
    verdict_put(verdict, &finding);
}

/* By the index of a managed thread. */
struct locker {
    uint64_t wanted;
    size_t holder; /* of that, + 1; or 0 */
    size_t walk;
    const struct dump_place *place;
};

/* Those that threads wait for, with the index + 1 of their holders. */
static void find_monitors(struct dump_process *process, struct map *monitors)
{
    struct dac_sync_block block = {0};
    (void)DAC_CALL(process->dac.sos, DAC_SYNC_BLOCK, 1, DAC_OUT(&block));
    for (uint32_t i = 1, total = MIN(block.total, MAX_SYNC_BLOCKS); i <= total; i++) {
        if (!DAC_CALL(process->dac.sos, DAC_SYNC_BLOCK, i, DAC_OUT(&block)) || block.is_free ||
            block.held <= 1)
            continue;
        VEC_FOREACH (thread, &process->threads)
            if (thread->address == block.holder)
                map_add_u64(monitors, block.object, NULL)->value =
                    (size_t)(thread - process->threads.items) + 1;
    }
}

static size_t holder_of(struct dump_process *process, const struct map *monitors, uint64_t object)
{
    const struct map_entry *monitor = map_find_u64(monitors, object);
    if (monitor || strcmp(type_of(process, object), "System.Threading.Lock") != 0)
        return monitor ? monitor->value : 0;
    /* Where it is signed, from .NET 11 on, it is the managed id. */
    struct dac_field field = {0};
    dump_field_find(process, dump_type_of(process, object)->address, "_owningThreadId", &field);
    uint64_t id = dump_field(process, object, "_owningThreadId", sizeof(uint32_t));
    VEC_FOREACH (thread, &process->threads)
        if (id != 0 &&
            id == (field.element == CLR_ELEMENT_I4 ? thread->data.id : thread->data.os_id))
            return (size_t)(thread - process->threads.items) + 1;
    return 0;
}

static bool is_entering(const dump_places *places)
{
    VEC_FOREACH (place, places) {
        const char *name = (*place)->name;
        if (!has_prefix(name, "System.Private.CoreLib!"))
            break;
        if ((strstr(name, "!System.Threading.Monitor.") ||
             strstr(name, "!System.Threading.Lock.")) &&
            strstr(name, "Enter"))
            return true;
    }
    return false;
}

/* A stack's roots begin with the innermost, which is the lock that is being entered. */
static struct locker read_locker(struct verdict *verdict, const struct map *monitors, size_t index)
{
    const struct dump_thread *thread = &verdict->process->threads.items[index];
    SCOPED_MEMORY dump_places places = {0};
    if (thread->index >= 0)
        dump_thread_places(verdict->process, thread->data.os_id, &places);
    if (!is_entering(&places))
        return (struct locker){0};
    VEC_FOREACH (root, &verdict->heap->roots) {
        if (root->kind != DUMP_ROOT_STACK || root->os_id != thread->data.os_id)
            continue;
        size_t holder = holder_of(verdict->process, monitors, root->reference.object);
        if (holder != 0 && holder != index + 1)
            return (struct locker){root->reference.object, holder, 0, dump_places_blame(&places)};
    }
    return (struct locker){0};
}

static void put_deadlock(struct verdict *verdict, const struct locker *lockers, size_t first)
{
    struct sheet *sheet = verdict->sheet;
    const struct dump_thread *threads = verdict->process->threads.items;
    struct dump_finding finding = {"deadlock", .is_severe = true};
    size_t count = 0, at = first;
    do {
        const struct locker *own = &lockers[at];
        finding.blame = finding.blame ? finding.blame : own->place;
        if (count < VERDICT_DETAILS) {
            finding.details[count].label = "Thread";
            finding.details[count].text =
                sheet_format(sheet, "%d waits for thread %d%s%s", threads[at].index,
                             threads[own->holder - 1].index, own->place ? " in " : "",
                             own->place ? dump_place_text(sheet, own->place) : "");
        }
        count++;
        at = own->holder - 1;
    } while (at != first);
    finding.text = sheet_format(
        sheet, "%zu threads are deadlocked: each holds a lock that another wants.", count);
    show_stack(&finding, sheet, threads[first].index, "clrstack");
    verdict_put(verdict, &finding);
}

void verdict_judge_locks(struct verdict *verdict)
{
    SCOPED(map) monitors = {0};
    SCOPED_VEC(struct locker) lockers = {0};
    find_monitors(verdict->process, &monitors);
    dump_roots_read(verdict->heap);
    for (size_t i = 0; i < verdict->process->threads.count; i++)
        VEC_PUSH(&lockers, read_locker(verdict, &monitors, i));
    for (size_t start = 0, count = 0; start < lockers.count && count < DEADLOCK_FINDINGS; start++) {
        size_t at = start;
        for (; lockers.items[at].holder && !lockers.items[at].walk;
             at = lockers.items[at].holder - 1)
            lockers.items[at].walk = start + 1;
        if (lockers.items[at].walk == start + 1) {
            put_deadlock(verdict, lockers.items, at);
            count++;
        }
    }
}

void verdict_judge_finalizer(struct verdict *verdict)
{
    struct dump_process *process = verdict->process;
    uint64_t ready = 0;
    VEC_FOREACH (own, &verdict->heap->heaps)
        ready += (own->finalizable_ends[DUMP_READY_TO] - own->finalizable_ends[DUMP_READY_FROM]) /
                 sizeof ready;
    SCOPED_MEMORY dump_places places = {0};
    int index = -1;
    VEC_FOREACH (thread, &process->threads)
        if (thread->address == process->store.finalizer && (index = thread->index) >= 0)
            dump_thread_places(process, thread->data.os_id, &places);
    const struct dump_place *finalizer = NULL;
    bool is_blocked = is_entering(&places);
    VEC_FOREACH (place, &places) {
        const char *dot = strrchr((*place)->name, '.');
        finalizer = dot && strcmp(dot, ".Finalize") == 0 ? *place : finalizer;
        /* The framework's own finalizers call into the system, as to close a file. */
        is_blocked |= (*place)->facts.parking == PARKING_MEANS &&
                      strstr((*place)->name, "!System.Threading.");
    }
    if (!finalizer || ready < (is_blocked ? 1 : FINALIZER_BACKLOG))
        return;
    struct dump_finding finding = {
        "stuck-finalizer", is_blocked,
        sheet_format(verdict->sheet,
                     "The finalizer thread is %s, and %" PRIu64
                     " object%s be freed before it goes on.",
                     is_blocked ? "blocked" : "behind", ready, ready == 1 ? " cannot" : "s cannot"),
        .blame = dump_places_blame(&places) ? dump_places_blame(&places) : finalizer};
    show_stack(&finding, verdict->sheet, index, "clrstack");
    verdict_put(verdict, &finding);
}
