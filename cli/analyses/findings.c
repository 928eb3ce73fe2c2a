#include "cli/analyses/findings.h"

#include <inttypes.h>
#include <math.h>

#include "cli/analyses/growth_finding.h"
#include "cli/analyses/request_findings.h"
#include "lib/base/bytes.h"

#define MB 1e6

struct rule {
    const char *id;
    const char *unit;
    double threshold;
    double severe;
    const char *report;
    const char *profile;
    measure_fn *measure;
};

/* The weight of the heaviest method, which the measure then blames. */
static uint64_t blame_heaviest(const struct model *model, const struct breakdown *breakdown,
                               struct measure *measure)
{
    uint64_t weight = 0;
    if (!measure->method) {
        breakdown_blame(breakdown, model, &measure->method, &weight);
        measure->blamed = breakdown;
        measure->line = breakdown_blamed_line(breakdown, model, measure->method);
    }
    return weight;
}

/* Whoever allocates most sets off the collections. Failing that, their own stacks may tell. */
static void blame_collections(const struct model *model, const struct process_analysis *process,
                              uint32_t lowest_generation, struct measure *measure)
{
    struct breakdown triggers = {0};
    size_t for_small_objects = gc_log_triggers(&process->gc, lowest_generation, &triggers);
    if (2 * for_small_objects >= triggers.count) {
        /* Only small objects that survive fill gen 2. */
        if (lowest_generation == GC_GEN2 && !measure->method)
            blame_keeper(model, process, LIVE_MANAGED, process->window, measure);
        blame_heaviest(model, &process->allocations.all, measure);
    }
    blame_heaviest(model, &triggers, measure);
    if (measure->blamed == &triggers)
        measure->blamed = NULL;
    breakdown_release(&triggers);
}

static bool hot_spot(const struct model *model, const struct process_analysis *process,
                     struct measure *measure)
{
    const double least_percent_of_a_core = 5;
    uint64_t ns = blame_heaviest(model, &process->cpu.all, measure);
    double of_a_core = percent_of(ns, window_length(process->window));
    measure->value = percent_of(ns, process->cpu.all.weight);
    measure->severe = measure->value > 50 && of_a_core > 50;
    /* The kernel reclaims memory on the CPU time of whichever method touches a new page. */
    bool may_be_reclaim = ns / NS_PER_US <= process->container.memory_stall.held;
    return ns >= NS_PER_S && of_a_core >= least_percent_of_a_core && !may_be_reclaim &&
           SAY(measure, "One %s takes %s%.0f%% of the CPU time, %.1f s.",
               model->has_lines_in_names && measure->line.file ? "line" : "method",
               process->process->cpu_samples > 0 ? "" : "an estimated ", measure->value,
               (double)ns / NS_PER_S);
}

static bool gc_time(const struct model *model, const struct process_analysis *process,
                    struct measure *measure)
{
    const struct gc_log *gc = &process->gc;
    measure->value = percent_of(gc->pause_ns, window_length(process->window));
    blame_collections(model, process, GC_GEN0, measure);
    return gc->collections.count >= 3 && gc->pause_ns >= 250 * NS_PER_MS &&
           SAY(measure, "Collections paused the program for %.1f%% of the time.", measure->value);
}

static bool allocation_rate(const struct model *model, const struct process_analysis *process,
                            struct measure *measure)
{
    measure->value = window_rate(process->window, process->allocations.all.weight) / MB;
    blame_heaviest(model, &process->allocations.all, measure);
    return (double)process->allocations.all.weight >= 100 * MB &&
           SAY(measure, "The program allocates about %s a second.",
               bytes_text((uint64_t)(measure->value * MB)).text);
}

static bool gen0_rate(const struct model *model, const struct process_analysis *process,
                      struct measure *measure)
{
    uint64_t count = process->gc.by_generation[GC_GEN0];
    measure->value = window_rate(process->window, count);
    blame_collections(model, process, GC_GEN0, measure);
    return count >= 20 && SAY(measure, "Gen 0 is collected %.1f times a second.", measure->value);
}

static bool gen2_rate(const struct model *model, const struct process_analysis *process,
                      struct measure *measure)
{
    uint64_t count = process->gc.by_generation[GC_GEN2];
    measure->value = 60 * window_rate(process->window, count);
    blame_collections(model, process, GC_GEN2, measure);
    return count >= 3 &&
           SAY(measure, "Gen 2 was collected %" PRIu64 " times, which is %.1f a minute.", count,
               measure->value);
}

static bool large_objects(const struct model *model, const struct process_analysis *process,
                          struct measure *measure)
{
    uint64_t bytes = process->allocations.large.weight;
    measure->value = window_rate(process->window, bytes) / MB;
    blame_heaviest(model, &process->allocations.large, measure);
    return (double)bytes >= 100 * MB && SAY(measure, "Large objects are allocated at %s a second.",
                                            bytes_text((uint64_t)(measure->value * MB)).text);
}

static bool large_object_collections(const struct model *model,
                                     const struct process_analysis *process,
                                     struct measure *measure)
{
    uint64_t count = 0;
    VEC_FOREACH (collection, &process->gc.collections)
        count += collection->reason == GC_FOR_LARGE_OBJECT ||
                 collection->reason == GC_FOR_LARGE_OBJECT_SPACE;
    measure->value = 60 * window_rate(process->window, count);
    blame_heaviest(model, &process->allocations.large, measure);
    blame_collections(model, process, GC_GEN2, measure);
    return count >= 3 &&
           SAY(measure, "Large objects set off %" PRIu64 " collections, which is %.1f a minute.",
               count, measure->value);
}

static bool exception_rate(const struct model *model, const struct process_analysis *process,
                           struct measure *measure)
{
    measure->value = window_rate(process->window, process->exceptions.weight);
    blame_heaviest(model, &process->exceptions, measure);
    return process->exceptions.weight >= 50 &&
           SAY(measure, "%.0f exceptions are thrown a second.", measure->value);
}

static bool contention(const struct model *model, const struct process_analysis *process,
                       struct measure *measure)
{
    uint64_t ns = process->locks.ended.weight;
    measure->value = percent_of(ns, window_length(process->window));
    blame_heaviest(model, &process->locks.ended, measure);
    return ns >= NS_PER_S &&
           SAY(measure, "Threads waited %.1f s for locks, which is %.0f%% of one thread's time.",
               (double)ns / NS_PER_S, measure->value);
}

static bool pool_growth(const struct model *model, const struct process_analysis *process,
                        struct measure *measure)
{
    const struct thread_pool *pool = &process->pool;
    measure->value = (double)pool->raises_in_a_row;
    blame_heaviest(model, &pool->blocked, measure);
    return pool->raising_ns >= NS_PER_S &&
           SAY(measure, "The thread pool is starved: it added threads %" PRIu64 " times in %.1f s.",
               pool->raises_in_a_row, (double)pool->raising_ns / NS_PER_S);
}

static bool pool_backlog(const struct model *model, const struct process_analysis *process,
                         struct measure *measure)
{
    const struct thread_pool *pool = &process->pool;
    measure->value = (double)pool->backlog_ns / NS_PER_S;
    /* Workers that are seldom blocked are busy instead. */
    blame_heaviest(model,
                   pool->blocked.weight >= pool->backlog_ns ? &pool->blocked : &process->cpu.all,
                   measure);
    return SAY(measure, "Work stayed in the thread pool's queue for %.0f s, up to %u items.",
               measure->value, pool->longest_queue);
}

static bool has_started(const struct model *model, const struct startup *startup,
                        struct measure *measure)
{
    blame_heaviest(model, &startup->methods, measure);
    return startup->recorded && startup->end == END_SERVER_READY;
}

static bool start_cpu(const struct model *model, const struct process_analysis *process,
                      struct measure *measure)
{
    const struct startup *startup = &process->startup;
    measure->value = (double)startup->cpu_ns / NS_PER_S;
    return has_started(model, startup, measure) &&
           SAY(measure, "The server was ready after %.1f s, of which %.1f s was work on a CPU.",
               (double)startup->total_ns / NS_PER_S, measure->value);
}

static bool start_time(const struct model *model, const struct process_analysis *process,
                       struct measure *measure)
{
    const struct startup *startup = &process->startup;
    if (has_started(model, startup, measure)) {
        measure->value = (double)startup->total_ns / NS_PER_S;
        return SAY(measure, "The server was ready after %.1f s.", measure->value);
    }
    measure->method = NULL;
    measure->value = (double)time_between(startup->start_ns, startup->main.time_ns) / NS_PER_S;
    return startup->recorded && startup->main.known &&
           SAY(measure, "Main began after %.1f s.", measure->value);
}

static bool throttling(const struct model *model, const struct process_analysis *process,
                       struct measure *measure)
{
    const struct spell *spell = &process->container.throttling;
    measure->value = percent_of(spell->held, spell->whole);
    blame_heaviest(model, &process->cpu.all, measure);
    return spell->held >= 10 &&
           SAY(measure, "The CPU limit throttled %.0f%% of the periods from %.1f s to %.1f s.",
               measure->value, (double)spell->window.from_ns / NS_PER_S,
               (double)spell->window.to_ns / NS_PER_S);
}

static bool memory_stall(const struct model *model, const struct process_analysis *process,
                         struct measure *measure)
{
    (void)model;
    const struct spell *spell = &process->container.memory_stall;
    const struct gauges *hit = spell->at_memory_limit;
    char cause[64] = "A lack of memory";
    if (hit)
        snprintf(cause, sizeof cause, "The limit %s, of %s,",
                 gauges_limit_is_high(hit) ? "memory.high" : "memory.max",
                 bytes_text(hit->of[SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES]).text);
    measure->value = percent_of(spell->held, spell->whole);
    return spell->held >= NS_PER_S / NS_PER_US &&
           SAY(measure, "%s stalled the cgroup for %.0f%% of the time from %.1f s to %.1f s.",
               cause, measure->value, (double)spell->window.from_ns / NS_PER_S,
               (double)spell->window.to_ns / NS_PER_S);
}

static bool memory_near_limit(const struct model *model, const struct process_analysis *process,
                              struct measure *measure)
{
    const struct gauges *fullest = container_log_fullest(
        &process->container, SELFTRACE_GAUGE_WORKING_SET_BYTES, SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES);
    if (!fullest)
        return false;
    uint64_t limit = fullest->of[SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES];
    measure->value = 100 * (double)fullest->of[SELFTRACE_GAUGE_WORKING_SET_BYTES] / (double)limit;
    measure->severe = process_was_cut_short(process->process);
    const struct gauges *split = container_log_split_before(&process->container, fullest);
    measure->blames_none = true;
    if (!split)
        return SAY(measure, "Memory reached %.0f%% of its %s limit.", measure->value,
                   bytes_text(limit).text);
    uint64_t managed = split->of[SELFTRACE_GAUGE_MANAGED_BYTES];
    uint64_t native = gauges_native_bytes(split);
    /* Allocations are suspects only where the managed heap is what fills the container. */
    measure->blames_none =
        2 * (double)managed < (double)split->of[SELFTRACE_GAUGE_WORKING_SET_BYTES];
    blame_keeper(model, process, managed >= native ? LIVE_MANAGED : LIVE_NATIVE, process->window,
                 measure);
    if (!measure->blames_none)
        blame_heaviest(model, &process->allocations.all, measure);
    if (split != fullest)
        return SAY(measure,
                   "Memory reached %.0f%% of its %s limit: %s managed, %s native, "
                   "%.1f s earlier.",
                   measure->value, bytes_text(limit).text, bytes_text(managed).text,
                   bytes_text(native).text,
                   (double)time_between(split->time_ns, fullest->time_ns) / NS_PER_S);
    return SAY(measure, "Memory reached %.0f%% of its %s limit: %s managed, %s native.",
               measure->value, bytes_text(limit).text, bytes_text(managed).text,
               bytes_text(native).text);
}

static bool descriptors_near_limit(const struct model *model,
                                   const struct process_analysis *process, struct measure *measure)
{
    (void)model;
    const struct gauges *fullest = container_log_fullest(
        &process->container, SELFTRACE_GAUGE_DESCRIPTORS, SELFTRACE_GAUGE_DESCRIPTOR_LIMIT);
    if (!fullest)
        return false;
    uint64_t open = fullest->of[SELFTRACE_GAUGE_DESCRIPTORS];
    uint64_t limit = fullest->of[SELFTRACE_GAUGE_DESCRIPTOR_LIMIT];
    measure->value = percent_of(open, limit);
    return SAY(measure, "%" PRIu64 " descriptors were open, of %" PRIu64 " allowed.", open, limit);
}

/* Of neighbours with one id, the first that applies makes the finding for its kind of memory. */
static const struct rule rules[] = {
    {"cpu_hot_spot", "percent", 30, INFINITY, "topN", "cpu-sampling", hot_spot},
    {"hot_route", "percent", 50, INFINITY, "requests", NULL, hot_route},
    {"query_loop", "per_request", REPEATS_OF_A_LOOP, 100, "requests", NULL, query_loop},
    {"slow_dependency", "ms", 200, 1000, "requests", NULL, slow_dependency},
    {"stuck_requests", "requests", 2, 20, "requests", NULL, stuck_requests},
    {"lasting_jit", "percent", 10, 30, "requests", NULL, lasting_jit},
    {"gc_time", "percent", 5, 10, "gc", "alloc", gc_time},
    {"allocation_rate", "mb_per_second", 100, 1000, "alloc", NULL, allocation_rate},
    {"gen0_rate", "per_second", 10, INFINITY, "gc", "alloc", gen0_rate},
    {"gen2_rate", "per_minute", 1, INFINITY, "gc", "alloc", gen2_rate},
    {"large_object_churn", "mb_per_second", 10, 100, "alloc", NULL, large_objects},
    {"large_object_churn", "per_minute", 1, INFINITY, "gc", "alloc", large_object_collections},
    {"heap_growth", "mb", 20, 1000, "gc --list", "live-heap", managed_heap_growth},
    {"heap_growth", "mb", 5, 1000, "container", "native-memory", native_heap_growth},
    {"exception_rate", "per_second", 10, 100, "exceptions", NULL, exception_rate},
    {"lock_contention", "percent", 10, 100, "contention", NULL, contention},
    {"threadpool_starvation", "raises", HARMLESS_RAISES, 10, "threadpool", "threadpool",
     pool_growth},
    {"threadpool_starvation", "seconds", 2.5, 10, "threadpool", "threadpool", pool_backlog},
    {"slow_start", "cpu_seconds", 2, 10, "startup", "startup", start_cpu},
    {"slow_start", "seconds", 10, 30, "startup", "startup", start_time},
    {"cpu_throttling", "percent", 25, 50, "container", "cpu-sampling", throttling},
    {"memory_stall", "percent", 10, 25, "container", NULL, memory_stall},
    {"memory_near_limit", "percent", 85, 95, "container", "alloc", memory_near_limit},
    {"descriptors_near_limit", "percent", 85, 95, "container", NULL, descriptors_near_limit},
};

/* A rule's own report shows the methods of its own events, but not those of CPU time or bytes. */
static void lead_to_method(struct finding *finding, const struct model *model,
                           const struct process_analysis *process, const struct breakdown *blamed)
{
    if (blamed == &process->allocations.all || blamed == &process->allocations.large)
        finding->report = "alloc";
    if (blamed == &process->live.of[LIVE_MANAGED].by_type ||
        blamed == &process->live.of[LIVE_NATIVE].by_type)
        finding->report = "live";
    if (blamed != &process->cpu.all)
        return;
    const struct map_entry *function =
        map_find(&model->functions, finding->method, strlen(finding->method));
    finding->names_method =
        model_function_kind(model, map_index(&model->functions, function)) != CODE_USER;
    finding->report = finding->names_method ? "topN --callers" : "topN --mine";
}

static void judge(struct findings *findings, const struct model *model,
                  const struct process_analysis *process)
{
    const char *found = "";
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct measure measure = {0};
        bool applies = strcmp(rule->id, found) != 0 && rule->measure(model, process, &measure);
        if (!applies || measure.value <= rule->threshold)
            continue;
        found = measure.memory ? "" : rule->id;
        struct finding finding = {
            .id = rule->id,
            .pid = process->process->info.process_id,
            .severe = measure.severe || measure.value > rule->severe,
            .value = measure.value,
            .threshold = rule->threshold,
            .unit = rule->unit,
            .method = measure.method,
            .file = measure.method ? measure.line.file : 0,
            .line = measure.line.line,
            .memory = measure.memory,
            .route = measure.route,
            .target = measure.target,
            .report = rule->report,
            .profile = measure.method || measure.blames_none ? NULL : rule->profile,
        };
        if (measure.method)
            lead_to_method(&finding, model, process, measure.blamed);
        memcpy(finding.text, measure.text, sizeof finding.text);
        VEC_PUSH(&findings->all, finding);
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->severe != b->severe)
        return b->severe - a->severe;
    return ORDER_OF(b->value / b->threshold, a->value / a->threshold);
}

void findings_init(struct findings *findings, const struct analyses *analyses)
{
    *findings = (struct findings){0};
    VEC_FOREACH (process, &analyses->processes)
        judge(findings, analyses->model, process);
    VEC_SORT(&findings->all, worst_first);
}

const char *finding_line(const struct finding *finding, const struct model *model, struct buf *room)
{
    buf_clear(room);
    if (finding->file && !model->has_lines_in_names) {
        buf_put_u8(room, ' ');
        model_put_line(model, finding->file, finding->line, room);
    }
    return buf_text(room);
}

void findings_release(struct findings *findings)
{
    VEC_RELEASE(&findings->all);
}
