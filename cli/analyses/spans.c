#include "cli/analyses/spans.h"

#include "cli/analyses/analyses.h"
#include "cli/analyses/breakdown.h"
#include "lib/events/runtime_events.h"

/* A wait for a lock may hold one for a handle, so a thread has one of each. */
struct open_wait {
    struct span_of_time span;
    uint64_t activities[2]; /* the keys of its EventSource activity, and of its Activity */
    bool is_open;
    unsigned samples; /* of CPU time, that its thread has had since */
};

/* A waiter may wake and spin, but seldom for this many samples. */
#define SAMPLES_OF_A_WAITER 2
#define TRACE_HALF_DIGITS 16

uint64_t span_key_of_activity(const uint8_t id[16])
{
    uint64_t halves[2];
    memcpy(halves, id, sizeof halves);
    if (halves[0] == 0 && halves[1] == 0)
        return 0;
    uint64_t mixed = halves[0] * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32 ^ halves[1]) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) | 3;
}

static uint64_t trace_of(const struct sample_context *context)
{
    if (!context || !context->trace_id)
        return 0;
    return strtoull(context->trace_id + TRACE_HALF_DIGITS, NULL, 16);
}

static uint64_t key_of_context(const struct sample_context *context)
{
    if (!context || !context->span_id)
        return 0;
    return span_key_of_request(strtoull(context->span_id, NULL, 16));
}

void span_log_add(struct span_log *log, struct span_of_time span)
{
    VEC_PUSH(&log->all, span);
}

static void add_twin(struct span_log *log, struct span_of_time span, uint64_t activity_key)
{
    span.key = activity_key;
    if (activity_key != 0)
        span_log_add(log, span);
}

static void end_wait(struct span_log *log, struct open_wait *wait, int64_t time_ns)
{
    if (!wait->is_open)
        return;
    wait->is_open = false;
    wait->span.end_ns = time_ns;
    span_log_add(log, wait->span);
    for (size_t i = 0; i < COUNT_OF(wait->activities); i++)
        add_twin(log, wait->span, wait->activities[i]);
}

static void add_handover(struct span_log *log, const struct open_wait *wait, int64_t time_ns)
{
    uint64_t key = SPAN_KEY_OF_LOCK(wait->span.lock);
    if (wait->is_open && key != SPAN_OF_PROCESS)
        span_log_add(log, (struct span_of_time){.key = key,
                                                .start_ns = time_ns,
                                                .end_ns = time_ns,
                                                .thread_id = wait->span.thread_id,
                                                .cause = CAUSE_UNEXPLAINED});
}

static void take_wait(struct span_log *log, const struct model_event *event, enum cause cause,
                      bool starts)
{
    uint64_t thread_id = event->raw->thread_id;
    uint64_t key = thread_id << 1 | (cause == CAUSE_LOCK);
    size_t index = map_index(&log->waiting, map_add_u64(&log->waiting, key, NULL));
    if (index == log->waits.count)
        VEC_PUSH(&log->waits, (struct open_wait){0});
    struct open_wait *wait = &log->waits.items[index];
    log->has_waits |= cause == CAUSE_BLOCKED;
    if (!starts) {
        add_handover(log, wait, event->time_ns);
        end_wait(log, wait, event->time_ns);
        return;
    }
    log->untimed_waits += wait->is_open && cause == CAUSE_LOCK;
    *wait = (struct open_wait){
        .span = {.key = SPAN_KEY_OF_THREAD(thread_id),
                 .start_ns = event->time_ns,
                 .thread_id = thread_id,
                 .trace = trace_of(event->context),
                 .stack = event->stack,
                 .cause = cause},
        .activities = {span_key_of_activity(event->raw->activity_id),
                       key_of_context(event->context)},
        .is_open = true,
    };
    if (cause == CAUSE_LOCK) {
        wait->span.lock = decode_contention_start(event->raw).LockID;
        wait->span.holder = lock_owners_find(&event->process->lock_owners, event->raw);
    }
}

void span_log_add_turn(struct process_analysis *process, const struct model_event *event)
{
    struct span_log *log = &process->spans;
    span_log_add(log, (struct span_of_time){.key = SPAN_KEY_OF_TURNS(event->raw->thread_id),
                                            .start_ns = event->time_ns,
                                            .end_ns = event->time_ns,
                                            .cause = CAUSE_UNEXPLAINED});
}

/*
 * No stop follows a wait that ends in a timeout or an interrupt. Once its thread is seen to go on,
 * the wait is known to be over and not when, so it is no span.
 */
static void see_thread_work(struct span_log *log, uint64_t thread_id, unsigned samples)
{
    for (uint64_t is_lock = 0; is_lock < 2; is_lock++) {
        const struct map_entry *entry = map_find_u64(&log->waiting, thread_id << 1 | is_lock);
        struct open_wait *wait = entry ? &log->waits.items[map_index(&log->waiting, entry)] : NULL;
        if (wait)
            wait->samples = MIN(wait->samples + samples, SAMPLES_OF_A_WAITER + 1);
    }
}

void span_log_take_event(struct process_analysis *process, const struct model_event *event)
{
    struct span_log *log = &process->spans;
    uint32_t id = event->kind->id;
    if (id == CLR_CONTENTION_START || id == CLR_CONTENTION_STOP)
        take_wait(log, event, CAUSE_LOCK, id == CLR_CONTENTION_START);
    if (id == CLR_WAIT_START || id == CLR_WAIT_STOP)
        take_wait(log, event, CAUSE_BLOCKED, id == CLR_WAIT_START);
    if (id == CLR_WORKER_WAIT || id == CLR_WORKER_STOP || event->kind->role == ROLE_EXCEPTION)
        see_thread_work(log, event->raw->thread_id, SAMPLES_OF_A_WAITER + 1);
    if (id == CLR_WORKER_WAIT)
        span_log_add_turn(process, event);
}

void span_log_take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    struct span_log *log = &process->spans;
    int64_t ns = (int64_t)MIN(sample->weight, UINT64_C(1) << 60);
    struct span_of_time span = {.key = SPAN_KEY_OF_THREAD(sample->thread_id),
                                .start_ns = sample->time_ns,
                                .end_ns = sample->time_ns + ns,
                                .thread_id = sample->thread_id,
                                .stack = sample->stack};
    if (sample->view == VIEW_CPU && sample->state == THREAD_RUNNING) {
        see_thread_work(log, sample->thread_id, 1);
        span.cause = CAUSE_RUNNING;
        span.start_ns -= ns;
        span.end_ns -= ns;
    } else if (sample->view == VIEW_WALL && sample->state == THREAD_READY) {
        span.cause = CAUSE_READY;
    } else if (sample->view == VIEW_WALL && sample->state == THREAD_BLOCKED) {
        span.cause = CAUSE_BLOCKED;
    } else {
        return;
    }
    /* A thread that waits for a CPU has only the request that it was last seen with. */
    span.trace = span.cause == CAUSE_READY ? 0 : trace_of(&sample->context);
    span_log_add(log, span);
    add_twin(log, span, key_of_context(&sample->context));
}

static int in_order(const void *left, const void *right)
{
    const struct span_of_time *a = left;
    const struct span_of_time *b = right;
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->start_ns, b->start_ns);
}

/* System.Threading.Lock sends no stop after a timeout. Only a wait that has one is under this. */
static bool had_timeout(const struct model *model, uint32_t stack)
{
    return stack_mentions(model, stack, "System.Threading.Lock.TryEnter_Outlined");
}

void span_log_finish(struct span_log *log, const struct model *model, int64_t end_ns,
                     bool lost_events)
{
    VEC_FOREACH (wait, &log->waits) {
        if (lost_events || wait->samples > SAMPLES_OF_A_WAITER ||
            had_timeout(model, wait->span.stack))
            log->untimed_waits += wait->is_open && wait->span.cause == CAUSE_LOCK;
        else
            end_wait(log, wait, end_ns);
    }
    VEC_SORT(&log->all, in_order);
    VEC_FOREACH (span, &log->all) {
        bool follows = span > log->all.items && span[-1].key == span->key;
        span->reach_ns = follows ? MAX(span[-1].reach_ns, span->end_ns) : span->end_ns;
    }
}

const struct span_of_time *span_log_next(const struct span_log *log, uint64_t key,
                                         struct window window, const struct span_of_time *previous)
{
    const struct span_of_time *spans = log->all.items;
    size_t next = previous ? (size_t)(previous - spans) + 1 : 0;
    for (size_t high = previous ? next : log->all.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (spans[middle].key < key ||
            (spans[middle].key == key && spans[middle].reach_ns <= window.from_ns))
            next = middle + 1;
        else
            high = middle;
    }
    for (; next < log->all.count && spans[next].key == key && spans[next].start_ns < window.to_ns;
         next++) {
        if (spans[next].end_ns > window.from_ns)
            return &spans[next];
    }
    return NULL;
}

void span_log_release(struct span_log *log)
{
    VEC_RELEASE(&log->all);
    VEC_RELEASE(&log->waits);
    map_release(&log->waiting);
}
