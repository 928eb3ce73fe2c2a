/* A walk under way, as the handler and the collector both advance it. Async-signal-safe. */
#pragma once

#include "agent/unwind/step.h"
#include "agent/unwind/walk.h"

/* The frame that `registers` describe is the last of `frames` already. */
struct walker {
    struct registers registers;
    struct stack_view stack;
    uint64_t *frames;
    uint32_t count;
    uint32_t capacity;
};

/* The first page is never mapped, and the upper half is the kernel's. */
static inline bool is_plausible_code(uint64_t address)
{
    return (int64_t)address >= 4096;
}

/* Adds the caller's frame. WALK_DEFERRED means that the walk goes on. */
static inline enum walk_end walker_advance(struct walker *walker, struct step step)
{
    bool moved;
    if (__builtin_expect(step.kind == STEP_CALLER, 1))
        moved = step_over_call(step, &walker->registers, &walker->stack);
    else if (step.kind == STEP_SIGNAL)
        moved = step_over_signal(&walker->registers, &walker->stack);
    else if (step.kind == STEP_FAULT)
        moved = step_over_fault(step, &walker->registers, &walker->stack);
    else
        return step.kind == STEP_ROOT ? WALK_ROOT : WALK_BROKEN;
    if (!moved || !is_plausible_code(walker->registers.value[REGISTER_PC]))
        return WALK_BROKEN;
    walker->count -= step.hidden;
    if (walker->count == walker->capacity)
        return WALK_TRUNCATED;
    walker->frames[walker->count++] = registers_address(&walker->registers);
    return WALK_DEFERRED;
}
