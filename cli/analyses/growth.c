#include "cli/analyses/growth.h"

#include "cli/analyses/analyses.h"

#define MB 1e6
#define PARTS 3
/* A stretch of less than this says nothing about whether growth has stopped. */
#define SHORTEST_TAIL_NS (3 * NS_PER_S)

typedef VEC(struct level {
    int64_t time_ns;
    double bytes;
}) levels;

/* The least that makes a stretch of levels count. */
struct demands {
    size_t count;
    uint64_t ns;
    double bytes;
    double share; /* of its first level */
};

/* Between two levels it lies on the line through them. There must be one. */
static double level_at(const levels *all, int64_t time_ns)
{
    size_t next = VEC_COUNT_UP_TO(all, time_ns, time_ns);
    if (next == 0 || next == all->count)
        return all->items[next == 0 ? 0 : next - 1].bytes;
    struct level before = all->items[next - 1], after = all->items[next];
    return before.bytes + (after.bytes - before.bytes) *
                              (double)time_between(before.time_ns, time_ns) /
                              (double)time_between(before.time_ns, after.time_ns);
}

static double rate_before(const levels *all, int64_t time_ns, uint64_t length_ns)
{
    double rise = level_at(all, time_ns) - level_at(all, (int64_t)((uint64_t)time_ns - length_ns));
    return length_ns > 0 ? rise * NS_PER_S / (double)length_ns : 0;
}

/* Each part rises at half of the mean rate or more, and the very end has not gone flat. */
static struct growth growth_from(const levels *all, size_t start, struct demands least)
{
    struct level first = all->items[start], last = all->items[all->count - 1];
    uint64_t ns = time_between(first.time_ns, last.time_ns);
    double rise = last.bytes - first.bytes;
    double mean = rate_before(all, last.time_ns, ns);
    bool found = all->count - start >= least.count && ns > 0 && ns >= least.ns &&
                 rise >= least.bytes && rise >= first.bytes * least.share;
    for (uint64_t part = 0; found && part < PARTS; part++)
        found =
            rate_before(all, last.time_ns - (int64_t)(ns / PARTS * part), ns / PARTS) >= mean / 2;
    uint64_t tail_ns = MIN(MAX(ns / 8, SHORTEST_TAIL_NS), ns / PARTS);
    return (struct growth){.found = found && rate_before(all, last.time_ns, tail_ns) >= mean / 4,
                           .window = {first.time_ns, last.time_ns},
                           .from_bytes = first.bytes,
                           .to_bytes = last.bytes,
                           .bytes_per_second = rate_before(all, last.time_ns, ns / 2)};
}

/* The longest such stretch that ends with the last level, so that a warm-up hides nothing. */
static struct growth find_growth(const levels *all, struct demands least)
{
    for (size_t start = 0; start < all->count; start += (all->count - start + 7) / 8) {
        struct growth growth = growth_from(all, start, least);
        if (growth.found)
            return growth;
    }
    return (struct growth){0};
}

/* At its limit even a leak levels off, so what follows is not judged. */
static int64_t end_of_freedom(const struct process_analysis *process)
{
    VEC_FOREACH (reading, &process->container.readings) {
        uint64_t limit = reading->of[SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES];
        uint64_t used = reading->of[SELFTRACE_GAUGE_WORKING_SET_BYTES];
        uint64_t last = container_log_last(&process->container, SELFTRACE_GAUGE_WORKING_SET_BYTES);
        if (gauge_is_a_limit(limit) && gauge_is_known(used) && gauge_is_known(last) &&
            percent_of(MIN(used, last), limit) >= 97)
            return reading->time_ns;
    }
    return process->window.to_ns;
}

static void add_sampled(levels *all, const struct process_analysis *process, enum live_kind kind)
{
    for (size_t step = 0; process->live.of[kind].recorded && step <= LIVE_STEPS; step++)
        VEC_PUSH(all, ((struct level){live_step_time(process->window, step),
                                      (double)live_level(&process->live.of[kind], step)}));
}

static void add_resident(levels *all, const struct process_analysis *process, enum live_kind kind)
{
    VEC_FOREACH (reading, &process->container.readings) {
        uint64_t bytes = kind == LIVE_NATIVE ? gauges_native_bytes(reading)
                                             : reading->of[SELFTRACE_GAUGE_MANAGED_BYTES];
        if (gauge_is_known(bytes))
            VEC_PUSH(all, ((struct level){reading->time_ns, (double)bytes}));
    }
}

static void cut_after(levels *all, int64_t time_ns)
{
    all->count = VEC_COUNT_UP_TO(all, time_ns, time_ns);
}

static double bytes_after(const struct collection *collection)
{
    return (double)(collection->heap_after -
                    MIN(collection->fragmentation, collection->heap_after));
}

/*
 * What it promotes, whatever was allocated meanwhile. But a background one also counts what the
 * collection that it began with has promoted, so the least of several upper bounds is taken.
 */
static double bytes_alive(const struct gc_log *gc, const struct collection *full)
{
    double bytes = MIN((double)full->promoted, bytes_after(full));
    const struct collection *next = full + 1;
    if (full->type == GC_BACKGROUND && next < gc->collections.items + gc->collections.count &&
        next->has_sizes && time_between(full->start_ns, next->start_ns) < full->duration_ns)
        bytes = MIN(bytes, bytes_after(next));
    return bytes;
}

/* A cache that is full sets off no more full collections, so the others have to tell. */
static bool has_levelled_off(const struct process_analysis *process, const struct growth *growth,
                             int64_t end_ns)
{
    uint64_t since_ns = time_between(growth->window.to_ns, end_ns);
    uint64_t tail_ns = MAX(since_ns / 3, SHORTEST_TAIL_NS);
    SCOPED_MEMORY levels later = {0};
    VEC_FOREACH (collection, &process->gc.collections)
        if (collection->has_sizes && collection->start_ns <= end_ns)
            VEC_PUSH(&later, ((struct level){collection->start_ns, bytes_after(collection)}));
    if (later.count == 0 ||
        time_between(later.items[later.count - 1].time_ns, end_ns) > tail_ns / 2) {
        later.count = 0;
        add_sampled(&later, process, LIVE_MANAGED);
    }
    if (later.count == 0)
        add_resident(&later, process, LIVE_MANAGED);
    return since_ns >= SHORTEST_TAIL_NS && later.count > 0 &&
           rate_before(&later, end_ns, tail_ns) < growth->bytes_per_second / 4;
}

/* Whether a full collection freed much of what had grown old, beside what it found added. */
static bool frees_old_objects(const struct collection *full, double added)
{
    const struct collection *before = full - 1;
    return before->has_sizes && before->generation != GC_GEN2 &&
           (bytes_after(before) - (double)before->after[GC_LARGE]) -
                   (bytes_after(full) - (double)full->after[GC_LARGE]) >
               added / 4;
}

/*
 * Only a full collection tells old garbage from a leak. Before the first, at most what another
 * left was alive.
 */
static struct growth managed_growth(const struct process_analysis *process, int64_t end_ns)
{
    uint64_t limit = container_log_last(&process->container, SELFTRACE_GAUGE_MEMORY_LIMIT_BYTES);
    double nearly_full =
        gauge_is_a_limit(limit) ? 0.8 * HEAP_SHARE_OF_LIMIT * (double)limit : 0x1p64;
    SCOPED_MEMORY levels alive = {0};
    size_t frees_in_a_row = 0;
    VEC_FOREACH (collection, &process->gc.collections) {
        bool is_full = collection->generation == GC_GEN2;
        if (!collection->has_sizes || collection->start_ns > end_ns ||
            (!is_full && alive.count > 0))
            continue;
        double bytes = is_full ? bytes_alive(&process->gc, collection) : bytes_after(collection);
        /* Between looks that come close together, too little is added to tell it from noise. */
        const struct level *last = alive.count > 0 ? &alive.items[alive.count - 1] : NULL;
        bool frees = last &&
                     time_between(last->time_ns, collection->start_ns) >= SHORTEST_TAIL_NS &&
                     frees_old_objects(collection, bytes - last->bytes);
        frees_in_a_row = frees ? frees_in_a_row + 1 : 0;
        VEC_PUSH(&alive, ((struct level){collection->start_ns, bytes}));
    }
    /* Near the heap's own limit, too, a leak levels off. */
    for (size_t i = alive.count; i-- > 0 && alive.items[i].bytes >= nearly_full;) {
        end_ns = alive.items[i].time_ns;
        frees_in_a_row = 0;
    }
    cut_after(&alive, end_ns);
    /* A cache that has just begun to evict has grown since the last look, and grows no more. */
    if (alive.count == 0 || frees_in_a_row == 1)
        return (struct growth){0};
    uint64_t since_ns = time_between(alive.items[alive.count - 1].time_ns, end_ns);
    since_ns = since_ns < SHORTEST_TAIL_NS ? 0 : since_ns;
    /* The next may come when gen 2 has doubled, which takes a leak somewhat over as long again. */
    struct growth growth = find_growth(&alive, (struct demands){4, since_ns / 3 * 2, 20 * MB, 0.2});
    if (!growth.found)
        growth = find_growth(
            &alive, (struct demands){2, MAX(MIN(since_ns, UINT64_MAX / 2) * 2, 10 * NS_PER_S),
                                     20 * MB, 0.2});
    growth.resident_per_second = growth.bytes_per_second;
    growth.found = growth.found && !has_levelled_off(process, &growth, end_ns);
    return growth;
}

/* The kernel's figure also grows while a large program warms up, so it must show more. */
static struct growth native_growth(const struct process_analysis *process, int64_t end_ns)
{
    SCOPED_MEMORY levels sampled = {0};
    SCOPED_MEMORY levels resident = {0};
    add_sampled(&sampled, process, LIVE_NATIVE);
    add_resident(&resident, process, LIVE_NATIVE);
    cut_after(&sampled, end_ns);
    cut_after(&resident, end_ns);
    struct growth growth = find_growth(&sampled, (struct demands){8, 8 * NS_PER_S, 5 * MB, 0.05});
    if (!growth.found)
        growth = find_growth(&resident, (struct demands){6, 8 * NS_PER_S, 50 * MB, 0.2});
    if (!growth.found)
        growth = find_growth(&resident, (struct demands){6, 120 * NS_PER_S, 20 * MB, 0.1});
    if (growth.found && resident.count > 0) {
        double rate = rate_before(
            &resident, MIN(growth.window.to_ns, resident.items[resident.count - 1].time_ns),
            window_length(growth.window) / 2);
        growth.resident_per_second = MAX(rate, 0);
    }
    return growth;
}

static bool finish(struct process_analysis *process)
{
    int64_t end_ns = end_of_freedom(process);
    process->growths.of[LIVE_MANAGED] = managed_growth(process, end_ns);
    process->growths.of[LIVE_NATIVE] = native_growth(process, end_ns);
    return false;
}

const struct analyser growths_analyser = {.needs = ANALYSIS_CONTAINER | ANALYSIS_GC | ANALYSIS_LIVE,
                                          .finish = finish};
