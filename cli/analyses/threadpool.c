#include "cli/analyses/threadpool.h"

#include "cli/analyses/analyses.h"
#include "cli/model/logical_stack.h"
#include "lib/events/runtime_events.h"

struct pool_wait {
    int64_t start_ns;
    uint32_t stack;
    uint32_t ended_by; /* an event's id; 0 while the thread does not wait */
    bool selected;
};

static void take_workers(struct thread_pool *pool, const struct model_event *event)
{
    struct workers_fields workers = decode_workers(event->raw);
    if (!workers.whole || !event->selected)
        return;
    pool->has_workers = true;
    pool->most_workers = MAX(pool->most_workers, workers.ActiveWorkerThreadCount);
    pool->workers_started += event->kind->id == CLR_WORKER_START;
}

static void end_wait(struct thread_pool *pool, struct pool_wait *wait, int64_t time_ns)
{
    wait->ended_by = 0;
    if (wait->selected)
        breakdown_add(&pool->blocked, wait->stack, "", "", time_between(wait->start_ns, time_ns));
}

/* A wait for a lock may hold a wait for a handle. Only the outer one counts. */
static void take_wait(struct thread_pool *pool, const struct model_event *event, uint32_t ended_by)
{
    size_t index =
        map_index(&pool->waiting, map_add_u64(&pool->waiting, event->raw->thread_id, NULL));
    if (index == pool->waits.count)
        VEC_PUSH(&pool->waits, (struct pool_wait){0});
    struct pool_wait *wait = &pool->waits.items[index];
    pool->has_waits |= ended_by == CLR_WAIT_STOP;
    if (wait->ended_by == event->kind->id)
        end_wait(pool, wait, event->time_ns);
    else if (ended_by != 0 && (wait->ended_by == 0 || wait->ended_by == ended_by))
        *wait = (struct pool_wait){event->time_ns, event->stack, ended_by, event->selected};
}

static void take_event(struct process_analysis *process, const struct model_event *event)
{
    struct thread_pool *pool = &process->pool;
    uint32_t id = event->kind->id;
    struct pool_reading reading;
    if (pool_reading_decode(&reading, event->raw, event->time_ns) &&
        (event->selected || reading.change != POOL_WORKERS))
        VEC_PUSH(&pool->readings, reading);
    if (id == CLR_WORKER_START || id == CLR_WORKER_STOP || id == CLR_WORKER_WAIT)
        take_workers(pool, event);
    else if (id == CLR_WAIT_START || id == CLR_CONTENTION_START)
        take_wait(pool, event, id == CLR_WAIT_START ? CLR_WAIT_STOP : CLR_CONTENTION_STOP);
    else if (id == CLR_WAIT_STOP || id == CLR_CONTENTION_STOP)
        take_wait(pool, event, 0);
}

static void take_counter(struct process_analysis *process, const struct model_event *event)
{
    struct event_values *values = &process->values;
    event_values_read(values, event);
    double length = event_values_number(values, "Mean");
    if (strcmp(event_values_text(values, "Name"), "threadpool-queue-length") == 0 && length >= 0 &&
        length <= UINT32_MAX)
        VEC_PUSH(&process->pool.readings,
                 (struct pool_reading){event->time_ns, POOL_QUEUE, .value = (uint32_t)length});
}

/* The runtime's sampler does not tell a thread's state, but the top of its stack often does. */
static bool is_blocked(const struct model *model, const struct model_sample *sample)
{
    if (sample->state != THREAD_UNKNOWN)
        return sample->state == THREAD_BLOCKED;
    size_t depth;
    const uint32_t *functions = model_stack(model, sample->stack, &depth);
    const char *leaf = depth > 0 ? model_function_name(model, functions[depth - 1]) : "";
    return strstr(leaf, "!System.Threading.") && (strstr(leaf, ".Wait") || strstr(leaf, ".Sleep"));
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    process->pool.blocked_is_sampled = true;
    if (is_blocked(process->model, sample))
        breakdown_add(&process->pool.sampled, sample->stack, "", "", sample->weight);
}

static void count_raise(struct thread_pool *pool, struct raise_row *raises,
                        const struct pool_reading *reading)
{
    pool->starvation_raises += reading->change == POOL_STARVATION;
    pool->blocking_raises += reading->change == POOL_BLOCKING;
    uint64_t ns = raise_row_extend(raises, reading->time_ns);
    if (raises->count > pool->raises_in_a_row) {
        pool->raises_in_a_row = raises->count;
        pool->raising_ns = ns;
    }
}

/* `backlog` is the first of the readings in a row that showed one, or NULL. */
static void count_queue(struct thread_pool *pool, const struct pool_reading **backlog,
                        const struct pool_reading *reading)
{
    pool->has_queue = true;
    pool->longest_queue = MAX(pool->longest_queue, reading->value);
    if (reading->value < POOL_BACKLOG_ITEMS)
        *backlog = NULL;
    else if (!*backlog)
        *backlog = reading;
    else
        pool->backlog_ns =
            MAX(pool->backlog_ns, time_between((*backlog)->time_ns, reading->time_ns));
}

static void mark_raises(struct thread_pool *pool)
{
    struct raise_finder finder = {0};
    struct raise raise;
    VEC_FOREACH (reading, &pool->readings) {
        if (raise_finder_see(&finder, reading, &raise))
            pool->readings.items[raise.place] = raise.reading;
    }
    raise_finder_release(&finder);
}

static void replay_readings(struct thread_pool *pool, struct window window)
{
    struct raise_row raises = {0};
    const struct pool_reading *backlog = NULL;
    size_t kept = 0;
    VEC_FOREACH (reading, &pool->readings) {
        if (!window_holds(window, reading->time_ns))
            continue;
        pool->readings.items[kept] = *reading;
        if (reading->change == POOL_QUEUE)
            count_queue(pool, &backlog, &pool->readings.items[kept]);
        else if (reading->change == POOL_STARVATION || reading->change == POOL_BLOCKING)
            count_raise(pool, &raises, reading);
        kept++;
    }
    pool->readings.count = kept;
}

static bool finish(struct process_analysis *process)
{
    struct thread_pool *pool = &process->pool;
    VEC_SORT(&pool->readings, order_by_time);
    mark_raises(pool);
    replay_readings(pool, process->window);
    /* Where events were lost, a wait that has no end is left out. */
    VEC_FOREACH (wait, &pool->waits) {
        if (wait->ended_by != 0 && process->process->losses.count == 0)
            end_wait(pool, wait, process->window.to_ns);
    }
    /* Samples also see sleeps and blocking I/O, which raise no event. */
    if (pool->blocked_is_sampled) {
        breakdown_release(&pool->blocked);
        pool->blocked = pool->sampled;
        pool->sampled = (struct breakdown){0};
    }
    breakdown_keep(&pool->blocked, process->model, model_stack_runs_a_work_item);
    return pool->readings.count > 0 || pool->has_workers;
}

const struct analyser pool_analyser = {
    .asked_by = {RUNTIME_PROVIDER, .keyword = 0x10000},
    .events = {{take_event, .provider = RUNTIME_PROVIDER},
               {take_counter, .provider = "System.Runtime", .name = "EventCounters"}},
    .views = VIEW_BIT(VIEW_WALL),
    .take_sample = take_sample,
    .finish = finish,
};

void thread_pool_release(struct thread_pool *pool)
{
    VEC_RELEASE(&pool->readings);
    VEC_RELEASE(&pool->waits);
    breakdown_release(&pool->blocked);
    breakdown_release(&pool->sampled);
    map_release(&pool->waiting);
}
