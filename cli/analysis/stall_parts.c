/* Shares a stall's time among its causes. No moment goes to two of them. */
#include "cli/analysis/stalls.h"

/* A lock's holder is looked for this near to the start of the wait: a few sampling periods. */
#define HOLDER_WINDOW_NS (30 * NS_PER_MS)
#define CAUSES_UP_TO(cause) ((2U << (cause)) - 1)

struct piece {
    struct window window;
    enum cause cause;
};

struct explanation {
    const struct model *model;
    const struct process_analysis *process;
    struct stall *stall;
    struct window on_thread; /* the part of the stall in which its first thread worked for it */
    VEC(struct piece) pieces;
    struct breakdown stacks[CAUSE_COUNT];
    const struct span_of_time *longest_lock;
    bool failed;
};

static struct window overlap(struct window window, const struct span_of_time *span)
{
    return (struct window){MAX(window.from_ns, span->start_ns), MIN(window.to_ns, span->end_ns)};
}

static void add_piece(struct explanation *self, struct window window, enum cause cause,
                      uint32_t stack)
{
    if (window_length(window) > 0)
        self->failed |= !VEC_PUSH(&self->pieces, (struct piece){window, cause}) ||
                        !breakdown_add(&self->stacks[cause], stack, "", "", window_length(window));
}

/* What needs the pool is held up by it while that is starved. */
static void add_starved(struct explanation *self, struct window window, uint32_t stack)
{
    const struct span_log *log = &self->process->spans;
    for (const struct span_of_time *spell = NULL;
         (spell = span_log_next(log, SPAN_OF_PROCESS, window, spell));) {
        if (spell->cause == CAUSE_POOL)
            add_piece(self, overlap(window, spell), CAUSE_POOL, stack);
    }
}

static void add_span(struct explanation *self, struct window within,
                     const struct span_of_time *span)
{
    struct window window = overlap(within, span);
    add_piece(self, window, span->cause, span->stack);
    if (span->cause == CAUSE_BLOCKED &&
        stack_mentions(self->model, span->stack, "!System.Threading.Tasks.Task.InternalWait"))
        add_starved(self, window, span->stack);
    const struct span_of_time *longest = self->longest_lock;
    if (span->cause == CAUSE_LOCK &&
        (!longest || window_length(window) > window_length(overlap(within, longest))))
        self->longest_lock = span;
}

/* A thread may have left a request for other work before any event shows it. */
static bool may_serve_a_request(const struct explanation *self, const struct span_of_time *span)
{
    return span->cause == CAUSE_JIT ||
           stack_mentions(self->model, span->stack, "!Microsoft.AspNetCore.");
}

static void add_thread(struct explanation *self)
{
    const struct span_log *log = &self->process->spans;
    struct stall *stall = self->stall;
    const struct span_of_time *span =
        span_log_next(log, SPAN_KEY_OF_TURNS(stall->thread_id), stall->window, NULL);
    if (stall->request && span)
        self->on_thread.to_ns = span->start_ns;
    stall->left_its_thread =
        stall->request && (span || stall->request->stop_thread != stall->thread_id);
    for (span = NULL; (span = span_log_next(log, SPAN_KEY_OF_THREAD(stall->thread_id),
                                            self->on_thread, span));) {
        if (!stall->left_its_thread || may_serve_a_request(self, span))
            add_span(self, self->on_thread, span);
    }
}

static void gather(struct explanation *self)
{
    const struct span_log *log = &self->process->spans;
    const struct stall *stall = self->stall;
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, SPAN_OF_PROCESS, stall->window, span));) {
        if (span->cause == CAUSE_GC || (!stall->request && stall->cause == CAUSE_POOL))
            add_span(self, stall->window, span);
    }
    if (stall->thread_id != 0)
        add_thread(self);
    if (!stall->request)
        return;
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, stall->request->activity_key, stall->window, span));) {
        if (span->thread_id != stall->thread_id || span->start_ns >= self->on_thread.to_ns)
            add_span(self, stall->window, span);
    }
}

static int earliest_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct piece *)left)->window.from_ns,
                    ((const struct piece *)right)->window.from_ns);
}

/* The time that the pieces of these causes cover. */
static uint64_t covered(const struct explanation *self, unsigned causes)
{
    uint64_t ns = 0;
    int64_t reached = INT64_MIN;
    VEC_FOREACH (piece, &self->pieces) {
        if (!(causes & 1U << piece->cause))
            continue;
        ns += time_between(MAX(reached, piece->window.from_ns), piece->window.to_ns);
        reached = MAX(reached, piece->window.to_ns);
    }
    return ns;
}

/* CPU time is measured, but only sampled in time, so it is not set against sampled waits. */
static uint64_t share_out(struct explanation *self)
{
    struct stall_part *parts = self->stall->parts;
    uint64_t given = 0;
    VEC_SORT(&self->pieces, earliest_first);
    for (unsigned cause = 0; cause < CAUSE_RUNNING; cause++) {
        parts[cause].ns = covered(self, CAUSES_UP_TO(cause)) - given;
        given += parts[cause].ns;
    }
    uint64_t rest = window_length(self->stall->window) - given;
    unsigned exact = CAUSES_UP_TO(CAUSE_JIT);
    uint64_t running = covered(self, exact | 1U << CAUSE_RUNNING) - covered(self, exact);
    parts[CAUSE_RUNNING].ns = MIN(running, rest);
    return rest - parts[CAUSE_RUNNING].ns;
}

/* A throttled thread is one that waits for a CPU. Returns how much of `rest` that explains. */
static uint64_t find_throttling(struct explanation *self, uint64_t rest)
{
    struct stall *stall = self->stall;
    struct stall_part *parts = stall->parts;
    uint64_t throttled = container_log_throttled_ns(&self->process->container, self->on_thread);
    if (self->process->process->has_thread_time) {
        parts[CAUSE_THROTTLED].ns = MIN(throttled, parts[CAUSE_READY].ns);
        parts[CAUSE_READY].ns -= parts[CAUSE_THROTTLED].ns;
        return 0;
    }
    /* Work takes longer in the proportion of throttled to free time. A sleep does not. */
    uint64_t free_ns = window_length(self->on_thread) - throttled;
    double stretch = (double)parts[CAUSE_RUNNING].ns * (double)throttled / (double)MAX(free_ns, 1);
    uint64_t most = MIN(throttled, rest);
    parts[CAUSE_THROTTLED].ns = stretch < (double)most ? (uint64_t)stretch : most;
    stall->throttling_is_estimated = parts[CAUSE_THROTTLED].ns > 0;
    return parts[CAUSE_THROTTLED].ns;
}

static const char *heaviest_method(struct explanation *self, const struct breakdown *stacks)
{
    const char *name;
    uint64_t weight;
    self->failed |= !breakdown_blame(stacks, self->model, &name, &weight);
    return name;
}

static void find_holder(struct explanation *self, const struct span_of_time *wait)
{
    struct window window = {wait->start_ns,
                            MIN(wait->end_ns, wait->start_ns + (int64_t)HOLDER_WINDOW_NS)};
    const struct span_log *log = &self->process->spans;
    self->stall->holder = wait->holder;
    /* The first that it was seen in: by a later one it may have passed the lock on. */
    for (const struct span_of_time *span = NULL;
         !self->stall->holder_method &&
         (span = span_log_next(log, SPAN_KEY_OF_THREAD(wait->holder), window, span));) {
        if (span->cause != CAUSE_LOCK)
            self->stall->holder_method = stack_blamed_name(self->model, span->stack);
    }
}

bool stall_explain(struct stall *stall, const struct model *model,
                   const struct process_analysis *process)
{
    struct explanation self = {model, process, stall, .on_thread = stall->window};
    gather(&self);
    uint64_t rest = share_out(&self);
    stall->parts[CAUSE_UNEXPLAINED].ns = rest - find_throttling(&self, rest);
    if (self.longest_lock && self.longest_lock->holder != 0)
        find_holder(&self, self.longest_lock);
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        stall->parts[cause].method = heaviest_method(&self, &self.stacks[cause]);
    stall->parts[CAUSE_THROTTLED].method =
        stall->parts[stall->throttling_is_estimated ? CAUSE_RUNNING : CAUSE_READY].method;
    if (!stall->request && stall->cause == CAUSE_POOL)
        stall->parts[CAUSE_POOL].method = heaviest_method(&self, &process->pool.blocked);
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        breakdown_release(&self.stacks[cause]);
    VEC_RELEASE(&self.pieces);
    return !self.failed;
}
