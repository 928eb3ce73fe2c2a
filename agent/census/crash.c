#include "agent/census/crash.h"

#include <unistd.h>

#include "agent/core/safe_read.h"
#include "agent/sampler/drain.h"
#include "agent/sampler/registry.h"
#include "agent/unwind/walker.h"
#include "lib/base/clock.h"

/* The thread that sets the first writes the second. */
static _Atomic pid_t crashed;
static const ucontext_t *_Atomic crash_context;

void crash_show(const void *context)
{
    pid_t own = gettid();
    if (context && atomic_compare_exchange_strong(&crashed, &(pid_t){0}, own)) {
        crash_context = context;
    } else if (!context && crashed == own) {
        crash_context = NULL;
        crashed = 0;
    }
}

pid_t crash_thread(void)
{
    return crashed;
}

static bool find_bounds(struct sampled_thread *thread, void *bounds)
{
    if (thread->tid == crashed)
        *(struct stack_bounds *)bounds = thread->bounds;
    return true;
}

/* Unlike a sample's, a crash's stack pointer may be in a guard page. */
static struct stack_bounds readable_bounds(const ucontext_t *context)
{
    struct stack_bounds bounds = {0};
    registry_visit(find_bounds, &bounds);
    uint64_t sp = context_register((uintptr_t)context, REGISTER_SP);
    uint8_t top[RED_ZONE + sizeof sp];
    return safe_read(sp - RED_ZONE, top, sizeof top) ? bounds : (struct stack_bounds){0};
}

uint64_t *crash_walk(uint32_t max_depth, struct sample *sample)
{
    const ucontext_t *context = crash_context;
    pid_t tid = crashed;
    uint64_t *frames = context ? malloc(((size_t)max_depth + 1) * sizeof *frames) : NULL;
    if (!frames)
        return NULL;
    struct walk walk;
    uint64_t now = clock_now();
    walk_in_handler(context, readable_bounds(context), frames, max_depth, &walk);
    if (walk.end == WALK_DEFERRED) {
        struct saved_stack *saved = saved_stack_take(walk.ticket);
        walk_finish(&walk, saved, frames, max_depth, now, true);
        saved_stack_free(saved);
    }
    *sample = (struct sample){.time = now,
                              .thread_id = (uint32_t)tid,
                              .epoch = walk.epoch,
                              .frame_count = drain_mark_root(&walk, frames),
                              .frames = frames};
    return frames;
}

pid_t crash_offer(struct census *census)
{
    struct sample sample;
    uint64_t *frames = crash_walk(census->max_depth, &sample);
    if (!frames)
        return 0;
    census_offer(census, &sample);
    free(frames);
    return (pid_t)sample.thread_id;
}
