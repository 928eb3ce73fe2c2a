#include "cli/model/activity.h"

static enum activity activity_of_kind(enum code_kind kind)
{
    return kind == CODE_USER      ? ACTIVITY_OWN
           : kind == CODE_PACKAGE ? ACTIVITY_PACKAGES
                                  : ACTIVITY_FRAMEWORK;
}

static bool is_library(const struct model *model, uint32_t id)
{
    const struct function *function = &model->function_facts.items[id];
    return function->origin == ORIGIN_NATIVE && function->part == PART_NONE && !function->plumbing;
}

/* Native code works for its callers: memset for the collector, and sched_yield for a spin. */
enum activity activity_of(const struct model *model, size_t stack)
{
    size_t depth;
    const uint32_t *frames = model_stack(model, stack, &depth);
    enum activity found = ACTIVITY_UNKNOWN;
    bool in_library = false; /* such as ICU, which the runtime only passes a call to */
    while (depth-- > 0) {
        const struct function *function = &model->function_facts.items[frames[depth]];
        if (function->kind == CODE_GC)
            return ACTIVITY_GC;
        if (function->kind == CODE_JIT)
            return ACTIVITY_JIT;
        if (function->part == PART_DISPATCH || function->part == PART_UNWINDER)
            return ACTIVITY_EXCEPTIONS;
        if (function->spins)
            found = ACTIVITY_SPINNING;
        if (function->origin == ORIGIN_MANAGED || function->kind == CODE_USER) {
            if (found == ACTIVITY_UNKNOWN ||
                (function->origin == ORIGIN_NATIVE && found == ACTIVITY_NATIVE))
                found = activity_of_kind(function->kind);
            /* The way into native code tells nothing, but its caller may. */
            if (function->parking != PARKING_MEANS)
                break;
        } else if (function->part == PART_RUNTIME &&
                   (found == ACTIVITY_UNKNOWN || (found == ACTIVITY_NATIVE && !in_library))) {
            found = ACTIVITY_RUNTIME;
        } else if (function->origin != ORIGIN_MARKER && found == ACTIVITY_UNKNOWN) {
            found = ACTIVITY_NATIVE;
        }
        in_library |= is_library(model, frames[depth]);
    }
    return found;
}
