/* What a thread was doing at the top of a stack, in the few words that an engineer sorts time by.
 */
#pragma once

#include "cli/model/model.h"

enum activity {
    ACTIVITY_OWN,
    ACTIVITY_PACKAGES,
    ACTIVITY_FRAMEWORK,
    ACTIVITY_GC,
    ACTIVITY_JIT,
    ACTIVITY_EXCEPTIONS,
    ACTIVITY_SPINNING,
    ACTIVITY_RUNTIME, /* all its other work: allocating, loading types, helping compiled code */
    ACTIVITY_NATIVE,  /* with the kernel's */
    ACTIVITY_UNKNOWN, /* the stack has no code, as [unsampled] */
    ACTIVITY_COUNT,
};

enum activity activity_of(const struct model *model, size_t stack);
