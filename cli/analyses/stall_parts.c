/* Shares a stall's time among its causes. No moment goes to two of them. */
#include "cli/analyses/stalls.h"

/* A lock's holder is looked for this near to the start of the wait: a few sampling periods. */
#define HOLDER_WINDOW_NS (30 * NS_PER_MS)
#define LONGEST_PERIOD_US 1000000
#define CAUSES_BEFORE(cause) ((1U << (cause)) - 1)

struct piece {
    struct window window; /* first, for order_by_time */
    enum cause cause;
    uint32_t stack;
    const char *target; /* of a call */
};

struct explanation {
    const struct model *model;
    const struct process_analysis *process;
    struct stall *stall;
    struct window on_thread; /* the part of the stall in which its first thread worked for it */
    VEC(struct piece) pieces;
    VEC(struct window) taken;
    const struct span_of_time *longest_lock;
};

static struct window overlap(struct window window, const struct span_of_time *span)
{
    return (struct window){MAX(window.from_ns, span->start_ns), MIN(window.to_ns, span->end_ns)};
}

static int64_t middle_of(struct window window)
{
    return window.from_ns + (int64_t)(window_length(window) / 2);
}

static void add_piece(struct explanation *self, struct window window, enum cause cause,
                      uint32_t stack)
{
    if (window_length(window) > 0)
        VEC_PUSH(&self->pieces, (struct piece){window, cause, stack, NULL});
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

/* What else its thread was seen to do, half way through a span. */
static const struct span_of_time *find_amid(const struct span_log *log,
                                            const struct span_of_time *span, enum cause cause)
{
    int64_t middle = middle_of((struct window){span->start_ns, span->end_ns});
    const struct span_of_time *other = NULL;
    do
        other = span_log_next(log, SPAN_KEY_OF_THREAD(span->thread_id),
                              (struct window){middle, middle + (middle < INT64_MAX)}, other);
    while (other && other->cause != cause);
    return other;
}

/* A thread may have left a request for other work before any event shows it. */
static bool may_serve_a_request(const struct explanation *self, const struct span_of_time *span)
{
    return span->cause == CAUSE_JIT ||
           stack_mentions(self->model, span->stack, "!Microsoft.AspNetCore.");
}

/* Between two events of a request, its thread may serve others. Their samples say so. */
static void add_own_spans(struct explanation *self, uint64_t thread_id, struct window window,
                          bool is_sure)
{
    const struct span_log *log = &self->process->spans;
    const struct net_operation *request = self->stall->request;
    uint64_t own = request ? request->trace_id[1] : 0;
    bool is_away = false;
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, SPAN_KEY_OF_THREAD(thread_id), window, span));) {
        const struct span_of_time *witness =
            span->cause == CAUSE_LOCK ? find_amid(log, span, CAUSE_BLOCKED) : NULL;
        uint64_t trace = witness && witness->trace ? witness->trace : span->trace;
        bool is_told = own != 0 && trace != 0;
        if (is_told ? trace == own : !is_away && (is_sure || may_serve_a_request(self, span)))
            add_span(self, window, span);
        /* What began earlier is of the thread's work before this request. */
        if (is_told && span->start_ns >= window.from_ns)
            is_away = trace != own;
    }
}

static void add_thread(struct explanation *self)
{
    const struct span_log *log = &self->process->spans;
    struct stall *stall = self->stall;
    const struct span_of_time *span =
        span_log_next(log, SPAN_KEY_OF_TURNS(stall->thread_id), stall->window, NULL);
    if (stall->request && span)
        self->on_thread.to_ns = span->start_ns;
    const struct net_operation *request = stall->request;
    stall->left_its_thread =
        request && (span || (request->stopped && request->stop_thread != stall->thread_id));
    bool stayed = !request || (request->stopped && !stall->left_its_thread);
    add_own_spans(self, stall->thread_id, self->on_thread, stayed);
}

/* Whether one of the request's own events was on this thread at this time. */
static bool is_own_turn(const struct net_operation *request, struct net_calls calls,
                        uint64_t thread_id, int64_t time_ns)
{
    size_t before = VEC_COUNT_UP_TO(&calls, operation->start_ns, time_ns);
    const struct net_operation *call = before > 0 ? calls.items[before - 1].operation : NULL;
    if (call && call->start_ns == time_ns && call->start_thread == thread_id)
        return true;
    return request->stopped && request->stop_ns == time_ns && request->stop_thread == thread_id;
}

/* A thread that resumes a request, and has no other's event before its next, has worked for it. */
static void add_leg(struct explanation *self, struct net_calls calls, uint64_t thread_id,
                    int64_t from_ns)
{
    const struct span_log *log = &self->process->spans;
    struct window leg = {from_ns, self->stall->window.to_ns};
    leg.to_ns += leg.to_ns < INT64_MAX;
    const struct span_of_time *span = span_log_next(log, SPAN_KEY_OF_TURNS(thread_id), leg, NULL);
    if (!span || !is_own_turn(self->stall->request, calls, thread_id, span->start_ns))
        return;
    leg.to_ns = span->start_ns;
    add_own_spans(self, thread_id, leg, true);
}

static void add_calls(struct explanation *self)
{
    const struct net_log *log = requests_of(self->process);
    const struct net_operation *request = self->stall->request;
    struct net_calls calls = net_log_calls(log, request);
    add_leg(self, calls, request->start_thread, request->start_ns);
    for (size_t i = 0; i < calls.count; i++) {
        const struct net_operation *call = calls.items[i].operation;
        enum cause cause = call->kind == NET_SQL ? CAUSE_QUERY : CAUSE_HTTP_CALL;
        /* One that outlasts its request was not awaited. */
        if (request->stopped && (!call->stopped || call->stop_ns > request->stop_ns) &&
            !request->failed && request->status < FIRST_ERROR_STATUS)
            continue;
        struct window window = {call->start_ns, MIN(call->stop_ns, self->stall->window.to_ns)};
        VEC_PUSH(&self->pieces,
                 (struct piece){window, cause, call->stack, net_log_pattern(log, call)});
        if (call->stopped)
            add_leg(self, calls, call->stop_thread, call->stop_ns);
    }
}

static void gather(struct explanation *self)
{
    const struct span_log *log = &self->process->spans;
    const struct stall *stall = self->stall;
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, SPAN_OF_PROCESS, stall->window, span));) {
        if (span->cause != CAUSE_POOL || (!stall->request && stall->cause == CAUSE_POOL))
            add_span(self, stall->window, span);
    }
    if (stall->thread_id != 0)
        add_thread(self);
    if (!stall->request)
        return;
    add_calls(self);
    /* Its awaits are told as calls, so the rest is no sign of one. */
    self->stall->left_its_thread &= stall->request->span_id == 0;
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, stall->request->activity_key, stall->window, span));) {
        if (stall->request->span_id || span->thread_id != stall->thread_id ||
            span->start_ns >= self->on_thread.to_ns)
            add_span(self, stall->window, span);
        /* The event of a wait for a lock does not tell whose it is. */
        const struct span_of_time *wait =
            span->cause == CAUSE_BLOCKED ? find_amid(log, span, CAUSE_LOCK) : NULL;
        if (wait)
            add_span(self, stall->window, wait);
    }
}

/* Joins the pieces of these causes into `taken`, and returns the time that they cover. */
static uint64_t cover(struct explanation *self, unsigned causes)
{
    uint64_t ns = 0;
    self->taken.count = 0;
    VEC_FOREACH (piece, &self->pieces) {
        if (!(causes & 1U << piece->cause))
            continue;
        struct window *last = self->taken.count ? &self->taken.items[self->taken.count - 1] : NULL;
        if (last && piece->window.from_ns <= last->to_ns) {
            ns += time_between(last->to_ns, piece->window.to_ns);
            last->to_ns = MAX(last->to_ns, piece->window.to_ns);
        } else {
            ns += window_length(piece->window);
            VEC_PUSH(&self->taken, piece->window);
        }
    }
    return ns;
}

static const char *heaviest_method(struct explanation *self, const struct breakdown *stacks)
{
    const char *name;
    uint64_t weight;
    breakdown_blame(stacks, self->model, &name, &weight);
    return name;
}

/* What the cause's pieces cover and those of the causes `before` it do not. */
static struct stall_part part_of(struct explanation *self, enum cause cause, unsigned before)
{
    uint64_t ns = cover(self, before | 1U << cause);
    ns -= cover(self, before);
    struct stall_part part = {.ns = ns};
    SCOPED(breakdown) stacks = {0};
    SCOPED(map) targets = {0};
    uint64_t most = 0;
    const struct window *taken = self->taken.items;
    size_t first = 0;
    VEC_FOREACH (piece, &self->pieces) {
        struct window window = piece->window;
        if (piece->cause != cause)
            continue;
        uint64_t own = window_length(window);
        while (first < self->taken.count && taken[first].to_ns <= window.from_ns)
            first++;
        for (size_t i = first; i < self->taken.count && taken[i].from_ns < window.to_ns; i++)
            own -= time_between(MAX(taken[i].from_ns, window.from_ns),
                                MIN(taken[i].to_ns, window.to_ns));
        if (own > 0)
            breakdown_add(&stacks, piece->stack, "", "", own);
        if (!piece->target)
            continue;
        part.calls++;
        struct map_entry *sum = map_add_u64(&targets, (uintptr_t)piece->target, NULL);
        add_saturating(&sum->value, own);
        part.target = sum->value >= most ? piece->target : part.target;
        most = MAX(most, sum->value);
    }
    part.method = heaviest_method(self, &stacks);
    return part;
}

/* Returns what is left. CPU time is measured, so it does not give way to sampled waits. */
static uint64_t share_out(struct explanation *self)
{
    struct stall_part *parts = self->stall->parts;
    uint64_t rest = window_length(self->stall->window);
    VEC_SORT(&self->pieces, order_by_time);
    for (unsigned cause = 0; cause <= CAUSE_RUNNING; cause++) {
        unsigned before = CAUSES_BEFORE(cause == CAUSE_RUNNING ? CAUSE_POOL : cause);
        parts[cause] = part_of(self, (enum cause)cause, before);
        parts[cause].ns = MIN(parts[cause].ns, rest);
        rest -= parts[cause].ns;
    }
    /* A thread that waits for a CPU has only the stack that it was last seen with. */
    parts[CAUSE_READY].method = NULL;
    return rest;
}

/* Throttling stops whoever has work, so it counts in the period before each CPU sample. */
static uint64_t throttled_at_work(const struct explanation *self)
{
    const struct container_log *log = &self->process->container;
    uint64_t period_us = container_log_peak(log, SELFTRACE_GAUGE_CPU_PERIOD_US);
    int64_t period_ns = (int64_t)(MIN(period_us, LONGEST_PERIOD_US) * NS_PER_US);
    int64_t reached = self->on_thread.from_ns;
    uint64_t ns = 0;
    VEC_FOREACH (piece, &self->pieces) {
        if (piece->cause != CAUSE_RUNNING || piece->window.to_ns <= reached)
            continue;
        int64_t from_ns = MAX(reached, piece->window.from_ns - period_ns);
        reached = piece->window.to_ns;
        ns += container_log_throttled_ns(log, (struct window){from_ns, reached});
    }
    return ns;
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
    uint64_t at_work = throttled > 0 ? throttled_at_work(self) : 0;
    parts[CAUSE_THROTTLED].ns = MIN(at_work, rest);
    stall->throttling_is_estimated = parts[CAUSE_THROTTLED].ns > 0;
    return parts[CAUSE_THROTTLED].ns;
}

/* The next wait for the same lock that ends during this one. Start with NULL. */
static const struct span_of_time *next_handover(const struct span_log *log,
                                                const struct span_of_time *wait,
                                                const struct span_of_time *previous)
{
    uint64_t key = SPAN_KEY_OF_LOCK(wait->lock);
    struct window window = {wait->start_ns, wait->end_ns};
    return key == SPAN_OF_PROCESS ? NULL : span_log_next(log, key, window, previous);
}

/*
 * A lock is let go some time before the next waiter has it, so only the first half is safe. A CPU
 * sample's stack is that at its end, and a thread that waits for a CPU has an older one.
 */
static bool shows_holder(const struct span_of_time *span, struct window held)
{
    int64_t seen_ns = span->cause == CAUSE_RUNNING ? span->end_ns : span->start_ns;
    return span->cause != CAUSE_LOCK && span->cause != CAUSE_READY && seen_ns <= middle_of(held);
}

static void find_holder(struct explanation *self, const struct span_of_time *wait)
{
    const struct span_log *log = &self->process->spans;
    const struct span_of_time *passed_on = next_handover(log, wait, NULL);
    /* The holder's own wait may be told to end a moment after it has the lock. */
    if (passed_on && passed_on->thread_id == wait->holder)
        passed_on = next_handover(log, wait, passed_on);
    struct window held = {wait->start_ns, passed_on ? passed_on->start_ns : wait->end_ns};
    struct window window = {held.from_ns,
                            MIN(held.to_ns, held.from_ns + (int64_t)HOLDER_WINDOW_NS)};
    self->stall->holder = wait->holder;
    /* The first that it was seen in: by a later one it may have passed the lock on. */
    for (const struct span_of_time *span = NULL;
         !self->stall->holder_method &&
         (span = span_log_next(log, SPAN_KEY_OF_THREAD(wait->holder), window, span));) {
        if (shows_holder(span, held))
            self->stall->holder_method = stack_blamed_name(self->model, span->stack);
    }
}

/*
 * In a convoy a wait often begins while the lock passes from one thread to the next, and the
 * runtime then names nobody. The next is the one whose own wait ends first.
 */
static void find_next_holder(struct explanation *self, const struct span_of_time *wait)
{
    const struct span_log *log = &self->process->spans;
    const struct span_of_time *got = next_handover(log, wait, NULL);
    if (!got)
        return;
    const struct span_of_time *passed_on = next_handover(log, wait, got);
    struct window held = {got->start_ns, passed_on ? passed_on->start_ns : wait->end_ns};
    self->stall->holder = got->thread_id;
    /* Not the first that it was seen in, which may still be its wait. */
    SCOPED(breakdown) stacks = {0};
    for (const struct span_of_time *span = NULL;
         (span = span_log_next(log, SPAN_KEY_OF_THREAD(got->thread_id), held, span));) {
        if (shows_holder(span, held))
            breakdown_add(&stacks, span->stack, "", "", window_length(overlap(held, span)));
    }
    self->stall->holder_method = heaviest_method(self, &stacks);
}

void stall_explain(struct stall *stall, const struct model *model,
                   const struct process_analysis *process)
{
    struct explanation self = {model, process, stall, .on_thread = stall->window};
    gather(&self);
    uint64_t rest = share_out(&self);
    stall->parts[CAUSE_UNEXPLAINED].ns = rest - find_throttling(&self, rest);
    if (self.longest_lock && self.longest_lock->holder != 0)
        find_holder(&self, self.longest_lock);
    else if (self.longest_lock)
        find_next_holder(&self, self.longest_lock);
    if (!stall->request && stall->cause == CAUSE_POOL)
        stall->parts[CAUSE_POOL].method = heaviest_method(&self, &process->pool.blocked);
    VEC_RELEASE(&self.taken);
    VEC_RELEASE(&self.pieces);
}
