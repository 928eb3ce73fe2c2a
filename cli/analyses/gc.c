/*
 * A collection's events come from several threads, and a file keeps only each thread's in order.
 * So they are noted as marks, sorted, and then replayed.
 */
#include "cli/analyses/gc.h"

#include "cli/analyses/analyses.h"
#include "cli/analyses/breakdown.h"

#define NONE SIZE_MAX

/* Whose thread set off a collection. */
enum requester {
    REQUESTER_PROGRAM,
    REQUESTER_TOOL,
    REQUESTER_WITHOUT_STACK, /* a tool, unless the trace has no stacks at all */
};

struct gc_mark {
    int64_t time_ns;
    size_t arrival;
    uint64_t thread_id;
    enum clr_event event;
    union {
        struct {
            uint32_t stack;
            enum requester requester;
        } trigger;
        uint32_t heap_count;
        struct gc_start_fields start; /* of a stop, only Count */
        struct {
            uint64_t after[GC_SPACE_COUNT];
            uint64_t promoted;
            uint32_t pinned_objects;
        } sizes;
        struct {
            uint64_t before, fragmentation;
        } history;
    };
};

static bool read_sizes(const struct nettrace_event *event, struct gc_mark *mark)
{
    struct heap_stats_fields stats = decode_heap_stats(event);
    const uint64_t spaces[GC_SPACE_COUNT][2] = {
        {stats.GenerationSize0, stats.TotalPromotedSize0},
        {stats.GenerationSize1, stats.TotalPromotedSize1},
        {stats.GenerationSize2, stats.TotalPromotedSize2},
        {stats.GenerationSize3, stats.TotalPromotedSize3},
        {stats.GenerationSize4, stats.TotalPromotedSize4},
    };
    for (size_t i = 0; i < GC_SPACE_COUNT; i++) {
        mark->sizes.after[i] = spaces[i][0];
        add_saturating(&mark->sizes.promoted, spaces[i][1]);
    }
    mark->sizes.pinned_objects = stats.PinnedObjectCount;
    return stats.whole;
}

static bool read_history(const struct nettrace_event *event, struct gc_mark *mark)
{
    struct cursor payload = event_payload(event);
    uint32_t count = decode_next_heap_history(&payload, event->pointer_size).Count;
    for (; count > 0 && !payload.failed; count--) {
        struct generation_fields generation = decode_next_generation(&payload, event->pointer_size);
        add_saturating(&mark->history.before, generation.SizeBefore);
        add_saturating(&mark->history.fragmentation, generation.FreeListSpaceAfter);
        add_saturating(&mark->history.fragmentation, generation.FreeObjSpaceAfter);
    }
    /* Only its size tells this layout from older ones: collect-linux records no versions. */
    return !payload.failed && payload.left == 0;
}

/* The runtime's thread for diagnostics runs no managed code. Only the agent's traces name it. */
static enum requester requester_of(const struct model *model, const struct model_event *event)
{
    const char *thread = process_thread_name(event->process, event->raw->thread_id);
    if (thread)
        return strcmp(thread, HEAP_WALK_THREAD) == 0 ? REQUESTER_TOOL : REQUESTER_PROGRAM;
    if (event->stack == STACK_NONE)
        return REQUESTER_WITHOUT_STACK;
    size_t depth;
    const uint32_t *functions = model_stack(model, event->stack, &depth);
    for (size_t i = 0; i < depth; i++) {
        if (model->function_facts.items[functions[i]].origin == ORIGIN_MANAGED ||
            model_function_is_unnamed(model, functions[i]))
            return REQUESTER_PROGRAM;
    }
    return stack_mentions(model, event->stack, "libcoreclr.so!") ? REQUESTER_TOOL
                                                                 : REQUESTER_PROGRAM;
}

/* False for an event that is of no use. */
static bool read_mark(const struct model *model, const struct model_event *event,
                      struct gc_mark *mark)
{
    const struct nettrace_event *raw = event->raw;
    switch (mark->event) {
    case CLR_GC_START:
        mark->start = decode_gc_start(raw);
        return mark->start.whole && mark->start.Depth <= GC_GEN2 &&
               mark->start.Type <= GC_FOREGROUND;
    case CLR_GC_STOP:
        mark->start.Count = decode_gc_stop(raw).Count;
        return decode_gc_stop(raw).whole;
    case CLR_GC_TRIGGERED:
        mark->trigger.stack = event->stack;
        if (decode_gc_cause(raw).Reason == GC_INDUCED)
            mark->trigger.requester = requester_of(model, event);
        return true;
    case CLR_HEAP_STATS:
        return read_sizes(raw, mark);
    case CLR_PER_HEAP_HISTORY:
        return read_history(raw, mark);
    case CLR_GLOBAL_HEAP_HISTORY:
        mark->heap_count = (uint32_t)decode_global_history(raw).NumHeaps;
        return decode_global_history(raw).whole;
    default:
        return false;
    }
}

static void take_event(struct process_analysis *process, const struct model_event *event)
{
    struct gc_log *log = &process->gc;
    struct gc_mark mark;
    memset(&mark, 0, sizeof mark);
    mark.time_ns = event->time_ns;
    mark.arrival = log->marks.count;
    mark.thread_id = event->raw->thread_id;
    mark.event = (enum clr_event)event->kind->id;
    log->has_stacks |= event->stack != STACK_NONE;
    if (pause_finder_see(&log->pause_finder, event->raw) != PAUSE_NOTHING ||
        read_mark(process->model, event, &mark))
        VEC_PUSH(&log->marks, mark);
}

struct replay {
    struct gc_log *log;
    const struct gc_mark *suspension; /* the latest that has not ended */
    const struct gc_mark *trigger;
    int64_t charged_until;
    size_t in_suspension; /* the last collection that began in it */
    size_t blocking;
    size_t background;
    struct collection *heap_walk; /* until the threads run again */
};

static struct collection *collection_at(const struct replay *replay, size_t index)
{
    return index == NONE ? NULL : &replay->log->collections.items[index];
}

static void charge(struct replay *replay, size_t index, int64_t until)
{
    struct collection *collection = collection_at(replay, index);
    collection->has_pause = true;
    add_saturating(&collection->pause_ns, time_between(replay->charged_until, until));
    replay->charged_until = until;
}

/* Only with Server GC does a thread hand a blocking collection to another. */
static void note_mode(struct replay *replay, const struct gc_mark *start)
{
    struct gc_log *log = replay->log;
    if (!replay->trigger || log->mode == GC_SERVER || start->start.Type != GC_BLOCKING)
        return;
    log->mode = replay->trigger->thread_id == start->thread_id ? GC_WORKSTATION : GC_SERVER;
}

static bool is_heap_walk(const struct replay *replay, const struct collection *collection)
{
    enum requester requester =
        replay->trigger ? replay->trigger->trigger.requester : REQUESTER_PROGRAM;
    return collection->reason == GC_INDUCED && collection->generation == GC_GEN2 &&
           collection->type == GC_BLOCKING &&
           (requester == REQUESTER_TOOL ||
            (requester == REQUESTER_WITHOUT_STACK && replay->log->has_stacks));
}

static void begin_heap_walk(struct replay *replay, struct collection walk)
{
    struct gc_log *log = replay->log;
    walk.reason = GC_FOR_HEAP_WALK;
    walk.stack = STACK_NONE;
    if (replay->suspension)
        walk.start_ns = replay->suspension->time_ns;
    VEC_PUSH(&log->heap_walks, walk);
    replay->heap_walk = &log->heap_walks.items[log->heap_walks.count - 1];
}

static void begin(struct replay *replay, const struct gc_mark *mark)
{
    struct gc_log *log = replay->log;
    struct collection collection = {
        .number = mark->start.Count,
        .generation = mark->start.Depth,
        .reason = mark->start.Reason,
        .type = (enum gc_type)mark->start.Type,
        .stack = replay->trigger ? replay->trigger->trigger.stack : STACK_NONE,
        .start_ns = mark->time_ns,
    };
    note_mode(replay, mark);
    if (is_heap_walk(replay, &collection)) {
        begin_heap_walk(replay, collection);
        return;
    }
    replay->heap_walk = NULL;
    VEC_PUSH(&log->collections, collection);
    if (replay->suspension && replay->in_suspension != NONE)
        charge(replay, replay->in_suspension, mark->time_ns);
    size_t index = log->collections.count - 1;
    replay->in_suspension = replay->suspension ? index : NONE;
    replay->blocking = collection.type == GC_BACKGROUND ? NONE : index;
    if (collection.type == GC_BACKGROUND)
        replay->background = index;
}

static void restart(struct replay *replay, const struct gc_mark *mark)
{
    if (!replay->suspension || replay->suspension->thread_id != mark->thread_id)
        return;
    size_t index = replay->in_suspension;
    const struct collection *background = collection_at(replay, replay->background);
    if (index == NONE && background && background->duration_ns == 0)
        index = replay->background;
    int64_t start = replay->suspension->time_ns;
    replay->suspension = replay->trigger = NULL;
    replay->in_suspension = replay->blocking = NONE;
    struct collection *walk = replay->heap_walk;
    replay->heap_walk = NULL;
    if (walk) {
        walk->has_pause = true;
        walk->pause_ns = time_between(start, mark->time_ns);
    }
    if (walk || index == NONE)
        return;
    charge(replay, index, mark->time_ns);
    VEC_PUSH(&replay->log->pauses,
             (struct gc_pause){start, time_between(start, mark->time_ns), index});
}

static void take_figures(struct replay *replay, const struct gc_mark *mark)
{
    size_t index = replay->blocking != NONE ? replay->blocking : replay->background;
    struct collection *collection =
        replay->heap_walk ? replay->heap_walk : collection_at(replay, index);
    /* The sizes come last. What follows them is of a collection whose start was lost. */
    if (!collection || collection->has_sizes)
        return;
    if (mark->event == CLR_GC_STOP && mark->start.Count == collection->number) {
        collection->duration_ns = time_between(collection->start_ns, mark->time_ns);
    } else if (mark->event == CLR_PER_HEAP_HISTORY) {
        collection->has_history = true;
        add_saturating(&collection->heap_before, mark->history.before);
        add_saturating(&collection->fragmentation, mark->history.fragmentation);
    } else if (mark->event == CLR_HEAP_STATS) {
        collection->has_sizes = true;
        for (size_t i = 0; i < GC_SPACE_COUNT; i++) {
            collection->after[i] = mark->sizes.after[i];
            add_saturating(&collection->heap_after, mark->sizes.after[i]);
        }
        collection->promoted = mark->sizes.promoted;
        collection->pinned_objects = mark->sizes.pinned_objects;
    }
}

static void replay_mark(struct replay *replay, const struct gc_mark *mark)
{
    switch (mark->event) {
    case CLR_SUSPEND_START:
        replay->suspension = mark;
        replay->charged_until = mark->time_ns;
        replay->heap_walk = NULL;
        replay->in_suspension = replay->blocking = NONE;
        break;
    case CLR_GC_TRIGGERED:
        replay->trigger = mark;
        break;
    case CLR_GC_START:
        begin(replay, mark);
        break;
    case CLR_RESTART_STOP:
        restart(replay, mark);
        break;
    case CLR_GLOBAL_HEAP_HISTORY:
        replay->log->heap_count = MAX(replay->log->heap_count, mark->heap_count);
        break;
    default:
        take_figures(replay, mark);
    }
}

static void keep_window(struct gc_log *log, struct window window)
{
    size_t first = 0;
    size_t kept = 0;
    VEC_FOREACH (collection, &log->collections) {
        first += collection->start_ns < window.from_ns;
        if (!window_holds(window, collection->start_ns))
            continue;
        log->by_generation[collection->generation]++;
        add_saturating(&log->pause_ns, collection->pause_ns);
        log->collections.items[kept++] = *collection;
    }
    log->collections.count = kept;
    kept = 0;
    VEC_FOREACH (pause, &log->pauses) {
        pause->collection -= first;
        if (pause->collection < log->collections.count)
            log->pauses.items[kept++] = *pause;
    }
    log->pauses.count = kept;
    kept = 0;
    VEC_FOREACH (walk, &log->heap_walks) {
        if (window_holds(window, walk->start_ns))
            log->heap_walks.items[kept++] = *walk;
    }
    log->heap_walks.count = kept;
}

static int earliest_first(const void *left, const void *right)
{
    const struct gc_mark *a = left;
    const struct gc_mark *b = right;
    return a->time_ns != b->time_ns ? ORDER_OF(a->time_ns, b->time_ns)
                                    : ORDER_OF(a->arrival, b->arrival);
}

static bool finish(struct process_analysis *process)
{
    struct gc_log *log = &process->gc;
    bool has_events = log->marks.count > 0;
    VEC_SORT(&log->marks, earliest_first);
    struct replay replay = {
        .log = log, .in_suspension = NONE, .blocking = NONE, .background = NONE};
    VEC_FOREACH (mark, &log->marks)
        replay_mark(&replay, mark);
    VEC_RELEASE(&log->marks);
    if (log->heap_count > 1)
        log->mode = GC_SERVER;
    keep_window(log, process->window);
    return has_events;
}

const struct analyser gc_analyser = {
    .asked_by = {RUNTIME_PROVIDER, .keyword = 0x1},
    .events = {{take_event, .provider = RUNTIME_PROVIDER}},
    .finish = finish,
};

void gc_log_release(struct gc_log *log)
{
    VEC_RELEASE(&log->collections);
    VEC_RELEASE(&log->pauses);
    VEC_RELEASE(&log->heap_walks);
    VEC_RELEASE(&log->marks);
    pause_finder_release(&log->pause_finder);
}

const char *gc_reason_name(uint32_t reason)
{
    static const char *const names[] = {
        "alloc_small",
        "induced",
        "low_memory",
        "empty",
        "alloc_large",
        "no_small_space",
        "no_large_space",
        "induced_optional",
        "stress",
        "low_memory_blocking",
        "induced_compacting",
        "low_memory_host",
        "provisional_full",
        "low_memory_host_blocking",
        "background_tuning_small",
        "background_tuning_large",
        "background_stepping",
        "induced_aggressive",
    };
    if (reason == GC_FOR_HEAP_WALK)
        return "heap_walk";
    return reason < COUNT_OF(names) ? names[reason] : "other";
}

const char *gc_type_name(enum gc_type type)
{
    static const char *const names[] = {"blocking", "background", "foreground"};
    return names[type];
}

size_t gc_log_triggers(const struct gc_log *gc, uint32_t lowest_generation,
                       struct breakdown *triggers)
{
    size_t for_small_objects = 0;
    VEC_FOREACH (collection, &gc->collections) {
        if (collection->generation < lowest_generation)
            continue;
        for_small_objects += collection->reason == GC_FOR_SMALL_OBJECT;
        breakdown_add(triggers, collection->stack, "", "", 1);
    }
    return for_small_objects;
}
