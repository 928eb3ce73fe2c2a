/* A walk under way, as the handler and the collector both advance it. Async-signal-safe. */
#pragma once

#include "agent/unwind/step_x86_64.h"
#include "agent/unwind/walk.h"

/* The frame that `registers` describe is the last of `frames` already. */
struct walker {
    struct registers registers;
    struct stack_view stack;
    uint64_t *frames;
    uint32_t count;
    uint32_t capacity;
};

/* Adds the caller's frame. WALK_DEFERRED means that the walk goes on. */
static inline enum walk_end walker_advance(struct walker *walker, struct step step)
{
    const uint64_t lowest_code = 4096;
    bool moved;
    if (__builtin_expect(step.kind == STEP_CALLER, 1))
        moved = step_over_call(step, &walker->registers, &walker->stack);
    else if (step.kind == STEP_SIGNAL)
        moved = step_over_signal(&walker->registers, &walker->stack);
    else
        return step.kind == STEP_ROOT ? WALK_ROOT : WALK_BROKEN;
    /* The upper half is the kernel's, and the cache's keys have no room for its top bit. */
    if (!moved || (int64_t)walker->registers.value[REGISTER_PC] < (int64_t)lowest_code)
        return WALK_BROKEN;
    walker->count -= step.hidden;
    if (walker->count == walker->capacity)
        return WALK_TRUNCATED;
    walker->frames[walker->count++] = registers_address(&walker->registers);
    return WALK_DEFERRED;
}
