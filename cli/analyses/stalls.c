/* Finds the stalls. stall_parts.c explains them. */
#include "cli/analyses/stalls.h"

#include "lib/base/ascii.h"

#define SHORTEST_PAUSE_NS NS_PER_MS
/* The pool finds itself starved when nothing has left its queue for this long. */
#define STARVED_FOR_NS (500 * NS_PER_MS)
/* Raises that are further apart belong to different spells. */
#define LONGEST_GAP_IN_A_SPELL_NS (2 * NS_PER_S)

static void add_span(struct span_log *log, uint64_t key, enum cause cause, int64_t start_ns,
                     uint64_t length_ns)
{
    if (length_ns > 0)
        span_log_add(log, (struct span_of_time){
                              .key = key,
                              .start_ns = start_ns,
                              .end_ns = start_ns + (int64_t)MIN(length_ns, UINT64_C(1) << 60),
                              .thread_id = key >> 2,
                              .stack = STACK_NONE,
                              .cause = cause});
}

/* The pool is starved for as long as it keeps adding threads for want of free ones. */
static void add_starved_spells(struct span_log *log, const struct thread_pool *pool)
{
    struct window spell = {0};
    bool is_open = false;
    VEC_FOREACH (reading, &pool->readings) {
        if (reading->change != POOL_STARVATION && reading->change != POOL_BLOCKING)
            continue;
        if (!is_open || time_between(spell.to_ns, reading->time_ns) > LONGEST_GAP_IN_A_SPELL_NS) {
            add_span(log, SPAN_OF_PROCESS, CAUSE_POOL, spell.from_ns, window_length(spell));
            spell.from_ns = reading->time_ns -
                            (reading->change == POOL_STARVATION ? (int64_t)STARVED_FOR_NS : 0);
        }
        spell.to_ns = reading->time_ns;
        is_open = true;
    }
    add_span(log, SPAN_OF_PROCESS, CAUSE_POOL, spell.from_ns, window_length(spell));
}

/* Adds what the other analyses know to the process's spans, and finishes those. */
static void prepare(struct process_analysis *process)
{
    struct span_log *log = &process->spans;
    VEC_FOREACH (pause, &process->gc.pauses)
        add_span(log, SPAN_OF_PROCESS, CAUSE_GC, pause->start_ns, pause->duration_ns);
    VEC_FOREACH (walk, &process->gc.heap_walks)
        add_span(log, SPAN_OF_PROCESS, CAUSE_HEAP_WALK, walk->start_ns, walk->pause_ns);
    VEC_FOREACH (span, &process->jit.spans)
        add_span(log, SPAN_KEY_OF_THREAD(span->thread_id), CAUSE_JIT, span->start_ns,
                 span->duration_ns);
    add_starved_spells(log, &process->pool);
    span_log_finish(log, process->model, process_end_ns(process->process),
                    process->process->losses.count > 0);
}

static bool finish(struct process_analysis *process)
{
    if (process->wanted & ANALYSIS_STALLS)
        prepare(process);
    /* Another tool's thread time does not tell a wait for a CPU, which is what makes a pause. */
    return (process->process->has_thread_time && process->process->from_agent) ||
           (process->recorded &
            (ANALYSIS_GC | ANALYSIS_CONTENTION | ANALYSIS_THREADPOOL | ANALYSIS_NET));
}

const struct analyser spans_analyser = {
    .needs = ANALYSIS_GC | ANALYSIS_JIT | ANALYSIS_THREADPOOL | ANALYSIS_NET | ANALYSIS_CONTAINER,
    .events = {{span_log_take_event, .provider = RUNTIME_PROVIDER},
               {span_log_add_turn, .wants = net_event_is_served}},
    .views = VIEW_BIT(VIEW_CPU) | VIEW_BIT(VIEW_WALL),
    .take_sample = span_log_take_sample,
    .finish = finish,
    .is_unlabelled = true,
};

static int longest_first(const void *left, const void *right)
{
    const struct window *a = &((const struct stall *)left)->window;
    const struct window *b = &((const struct stall *)right)->window;
    int order = ORDER_OF(window_length(*b), window_length(*a));
    return order ? order : ORDER_OF(a->from_ns, b->from_ns);
}

static void keep_longest(struct stalls *stalls, size_t limit)
{
    VEC_SORT(&stalls->all, longest_first);
    stalls->all.count = MIN(stalls->all.count, limit);
}

static void offer(struct stalls *stalls, struct stall stall, size_t limit)
{
    stalls->total++;
    if (stalls->all.count / 2 > limit)
        keep_longest(stalls, limit);
    VEC_PUSH(&stalls->all, stall);
}

static void explain_longest(struct stalls *stalls, const struct model *model,
                            const struct process_analysis *process, size_t limit)
{
    keep_longest(stalls, limit);
    VEC_FOREACH (stall, &stalls->all)
        stall_explain(stall, model, process);
}

void stalls_of_requests(struct stalls *stalls, const struct model *model,
                        const struct process_analysis *process, size_t limit)
{
    *stalls = (struct stalls){0};
    const struct net_log *log = requests_of(process);
    VEC_FOREACH (request, &log->operations) {
        struct stall stall = {.window = {request->start_ns, request->stop_ns},
                              .request = request,
                              .thread_id = request->start_thread};
        if (request->kind == NET_HTTP_SERVER && !request->doubts && !request->may_last)
            offer(stalls, stall, limit);
    }
    /* The request that set off a snapshot is often still open. After a loss, it may only seem so.
     */
    VEC_FOREACH (request, &log->unfinished) {
        struct stall stall = {.window = {request->start_ns, request->stop_ns},
                              .request = request,
                              .thread_id = request->start_thread};
        if (request->kind == NET_HTTP_SERVER && !request->doubts && !request->may_last &&
            process->process->losses.count == 0)
            offer(stalls, stall, limit);
    }
    explain_longest(stalls, model, process, limit);
}

/* A thread that is blocked may be meant to be, and one that compiles in the background stops none.
 */
static bool is_pause(const struct process_analysis *process, const struct span_of_time *span)
{
    if (span->key == SPAN_OF_PROCESS)
        return true;
    if (span->key != SPAN_KEY_OF_THREAD(span->thread_id))
        return false;
    const char *thread = process_thread_name(process->process, span->thread_id);
    if (thread && has_prefix(thread, ".NET Tiered"))
        return false;
    return span->cause == CAUSE_LOCK || span->cause == CAUSE_JIT || span->cause == CAUSE_READY;
}

void stalls_of_pauses(struct stalls *stalls, const struct model *model,
                      const struct process_analysis *process, size_t limit)
{
    *stalls = (struct stalls){0};
    VEC_FOREACH (span, &process->spans.all) {
        struct stall stall = {.window = {span->start_ns, span->end_ns},
                              .cause = span->cause,
                              .thread_id = span->thread_id};
        if (window_length(stall.window) >= SHORTEST_PAUSE_NS &&
            window_holds(process->window, span->start_ns) && is_pause(process, span))
            offer(stalls, stall, limit);
    }
    explain_longest(stalls, model, process, limit);
}

void stalls_release(struct stalls *stalls)
{
    VEC_RELEASE(&stalls->all);
}
