#include "agent/native/sampling.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/code/code_map.h"
#include "agent/sampler/contexts.h"
#include "agent/sampler/thread.h"
#include "lib/base/clock.h"
#include "lib/base/macros.h"

enum {
    /* 200 MB are then 1,500 samples, and known to within 3%. */
    INTERVAL = 128 * 1024,
    /* Only a block that no countdown can hold is always taken, and then leaves it as it was. */
    LONGEST_GAP = INTERVAL / 4 * 5,
    MOST_WATCHES = 16, /* in one mapping, which may be unmapped in parts */
    OWN_FRAMES = 4,
    WALK_STACK_SIZE = 8192,
    WAKE_STEP = 256 * 1024,

    /*
     * A caller that allocates without pause is sampled ever more thinly, and others are not. After
     * its burst, each further step halves its chance, and time gives back what it has used.
     */
    CALLER_BITS = 8,
    CALLER_BURST = 32768,
    CALLER_STEP = 1024,
    CALLER_SAMPLES_A_SECOND = 100,
    MOST_HALVINGS = 24,
    BACKLOG_HALVINGS = 6, /* in the second half of the budget */
};

intptr_t sampling_countdown_offset;

static struct {
    const struct loader_services *loader;
    pid_t pid;
    uint32_t depth;
    size_t budget;
    struct native_sample *_Atomic newest;
    atomic_size_t held;
    _Atomic uint64_t lost;
    atomic_uint walkers;
    atomic_uint taken[1 << CALLER_BITS];
    uint64_t forgiven_at; /* the collector's */
} shared;

void sampling_prepare(const struct loader_services *loader, uint32_t max_depth, size_t budget)
{
    shared.loader = loader;
    shared.pid = getpid();
    shared.depth = max_depth + OWN_FRAMES;
    shared.budget = budget;
    shared.forgiven_at = clock_now();
    sampling_countdown_offset = (char *)loader->own_countdown() - context_thread_pointer();
}

bool sampling_is_hosts(void)
{
    return getpid() == shared.pid;
}

static uint32_t draw(struct byte_countdown *own)
{
    own->random = own->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(own->random >> 32);
}

/* What the block stands for, which may be nothing. The gaps vary, or a loop could keep in step. */
static uint64_t weigh(struct byte_countdown *own, uint64_t *left, size_t size)
{
    if (own->random == 0) {
        own->random = (clock_now() ^ (uintptr_t)own) * UINT64_C(0x9e3779b97f4a7c15);
        *left = draw(own) % INTERVAL;
    }
    if (size >= LONGEST_GAP)
        return size;
    uint64_t bytes = 0;
    for (; *left < size; bytes += INTERVAL)
        *left += LONGEST_GAP - draw(own) % (INTERVAL / 2);
    *left -= size;
    return bytes;
}

/* Returns how many like it the sample stands for, or 0 where it is left out. */
static uint64_t thin(struct byte_countdown *own, uintptr_t caller, size_t size)
{
    uint64_t key = caller << 6 | (uint64_t)__builtin_clzl(size);
    atomic_uint *taken = &shared.taken[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CALLER_BITS)];
    size_t count = *taken, held = shared.held, half = shared.budget / 2;
    size_t halvings = MIN((MAX(count, CALLER_BURST) - CALLER_BURST) / CALLER_STEP, MOST_HALVINGS);
    if (held > half)
        halvings += MIN((held - half) * BACKLOG_HALVINGS / half + 1, BACKLOG_HALVINGS);
    if ((uint64_t)draw(own) >> (32 - halvings) != 0)
        return 0;
    ++*taken;
    return UINT64_C(1) << halvings;
}

/* Apart from its caller, so that a stack without room for the registers is spared them. */
__attribute__((noinline)) static void walk_own_stack(struct native_sample *taken,
                                                     const struct sampled_thread *thread)
{
    ucontext_t registers;
    context_capture(&registers);
    shared.walkers++;
    walk_in_handler(&registers, thread->bounds, taken->frames, shared.depth, &taken->walk);
    struct sample_context *whose = (void *)(taken->frames + taken->walk.frame_count);
    *whose = (struct sample_context){0};
    context_take(whose,
                 &(struct context_source){&registers, false, thread->tid, thread->bounds, NULL});
    shared.walkers--;
    taken->sample.context = whose;
    if (taken->walk.end == WALK_DEFERRED && !(taken->saved = saved_stack_take(taken->walk.ticket)))
        taken->walk.end = WALK_BROKEN;
}

/* NULL without memory. */
static struct native_sample *sample_here(uintptr_t caller)
{
    struct native_sample *walked =
        malloc(sizeof *walked + shared.depth * sizeof(uint64_t) + CONTEXT_MAX_SIZE);
    if (!walked)
        return NULL;
    const struct sampled_thread *thread = shared.loader->own_thread();
    *walked = (struct native_sample){
        .sample = {.kind = SAMPLE_NATIVE_ALLOCATION,
                   .time = clock_now(),
                   .thread_id = (uint32_t)(thread ? thread->tid : gettid())},
        .walk = {.frame_count = 1, .end = WALK_UNKNOWN_STACK, .epoch = CODE_EPOCH_UNKNOWN}};
    walked->frames[0] = caller - 1;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (thread && here > thread->bounds.low + WALK_STACK_SIZE && here < thread->bounds.high)
        walk_own_stack(walked, thread);

    size_t context_size = sample_context_size(walked->sample.context);
    size_t size = sizeof *walked + walked->walk.frame_count * sizeof(uint64_t) + context_size;
    struct native_sample *taken = malloc(size);
    if (taken) {
        memcpy(taken, walked, size);
        taken->size = size + (taken->saved ? saved_stack_size(taken->saved) : 0);
        taken->sample.frames = taken->frames;
        taken->sample.context =
            context_size > 0 ? (void *)(taken->frames + taken->walk.frame_count) : NULL;
    } else {
        saved_stack_free(walked->saved);
    }
    free(walked);
    return taken;
}

static void watch(struct native_watches *watches, uintptr_t start, size_t size, bool is_mapping)
{
    size_t step = size / watches->count;
    uintptr_t at =
        start + (is_mapping ? draw(sampling_countdown()) * (uint64_t)getpagesize() % step : 0);
    for (struct watch *item = watches->items; item < watches->items + watches->count; item++) {
        if (!(is_mapping ? addresses_watch_mapped : addresses_watch_block)(at, item)) {
            *item = (struct watch){0};
            shared.lost++;
        }
        at += step;
    }
}

static void queue(uintptr_t start, size_t size, uintptr_t caller, bool is_mapping, uint64_t bytes)
{
    uint32_t count = is_mapping ? (uint32_t)MIN(MAX(size / INTERVAL, 1), MOST_WATCHES) : 1;
    struct native_watches *watches = malloc(sizeof *watches + count * sizeof *watches->items);
    struct native_sample *taken =
        watches && shared.held < shared.budget ? sample_here(caller) : NULL;
    if (!taken) {
        free(watches);
        shared.lost++;
        return;
    }
    watches->count = count;
    watch(watches, start, size, is_mapping);
    taken->watches = watches;
    taken->sample.count = bytes;
    size_t before = atomic_fetch_add(&shared.held, taken->size);
    /* Until the collector has learned a stack's rules, each sample of it is a copy of the stack. */
    bool wakes = before / WAKE_STEP != (before + taken->size) / WAKE_STEP ||
                 (taken->saved && walk_wants_collector());
    taken->next = shared.newest;
    while (!atomic_compare_exchange_weak(&shared.newest, &taken->next, taken))
        continue;
    if (wakes)
        bell_ring(sampler_shared.collector);
}

void *sampling_take(void *block, size_t size, uintptr_t caller, bool is_mapping)
{
    struct byte_countdown *own = sampling_countdown();
    uint64_t left = own->left + size;
    own->left = SAMPLING_HELD;
    int saved_errno = errno;
    uint64_t bytes = block && left < SAMPLING_HELD / 2 ? weigh(own, &left, size) : 0;
    if (bytes > 0)
        bytes *= thin(own, caller, size);
    if (bytes > 0 && sampling_is_hosts())
        queue((uintptr_t)block, size, caller, is_mapping, bytes);
    errno = saved_errno;
    own->left = left;
    return block;
}

static void forgive_callers(uint64_t now)
{
    const uint64_t each_ns = NS_PER_S / CALLER_SAMPLES_A_SECOND;
    uint64_t samples = (now - MIN(shared.forgiven_at, now)) / each_ns;
    shared.forgiven_at += samples * each_ns;
    for (size_t i = 0; samples > 0 && i < COUNT_OF(shared.taken); i++) {
        unsigned taken = shared.taken[i];
        if (taken > 0)
            shared.taken[i] -= (unsigned)MIN(samples, taken);
    }
}

void sampling_drain(uint64_t now, void (*take)(const struct native_sample *sample))
{
    forgive_callers(now);
    struct native_sample *oldest = NULL, *next;
    for (struct native_sample *taken = atomic_exchange(&shared.newest, NULL); taken; taken = next) {
        next = taken->next;
        taken->next = oldest;
        oldest = taken;
    }
    for (; oldest; oldest = next) {
        next = oldest->next;
        take(oldest);
        shared.held -= oldest->size;
        free(oldest);
    }
}

uint64_t sampling_take_lost(void)
{
    return atomic_exchange(&shared.lost, 0);
}

bool sampling_threads_reading(void)
{
    return shared.walkers > 0;
}
