/*
 * Finds whose work a stack is. The thread itself reads that from the heap, starting at the
 * innermost frame of a few methods of the framework, the landmarks. Its walk may have to guess, so
 * the collector checks it against the finished stack, and publishes the landmarks that it finds
 * there.
 */
#pragma once

#include <sys/types.h>

#include "agent/core/records.h"
#include "agent/unwind/walk.h"
#include "lib/clr/cast.h"

#define MAX_LANDMARKS 256

/* The collector only adds to it. A landmark's code is never freed. */
struct contexts_shared {
    const struct clr *_Atomic clr; /* NULL while there is none to read */
    /* By handlers. Once it is above 0, requests are known to have an Activity. */
    _Atomic int activity_trust;
    _Atomic uint32_t count;
    struct landmark {
        uint64_t start;
        uint32_t size;
        uint32_t kind;
    } landmarks[MAX_LANDMARKS];
    struct clr_cast cast;
};

extern struct contexts_shared contexts_shared;

static inline enum clr_landmark landmark_at(uint64_t address)
{
    for (uint32_t i = 0, count = contexts_shared.count; i < count; i++)
        if (address - contexts_shared.landmarks[i].start < contexts_shared.landmarks[i].size)
            return contexts_shared.landmarks[i].kind;
    return CLR_LANDMARK_NONE;
}

struct context_source {
    const ucontext_t *registers;
    bool is_interrupted; /* they are those that the sample's handler was given */
    pid_t tid;
    struct stack_bounds bounds;
    const struct saved_stack *saved; /* instead of registers and bounds, for a blocked thread */
};

/*
 * For the calling thread, in the read section of its walk. `context` has CONTEXT_MAX_SIZE bytes.
 * Returns whether the collector should come soon. Async-signal-safe.
 */
bool context_take(struct sample_context *context, const struct context_source *source);

/* The rest is for the collector. */

/* On each round. */
void contexts_refresh(void);
/* What of the sample's context, which may be NULL, holds for its frames. Valid until the next call.
 */
struct sample_context *context_settle(const struct sample *sample);
/* The same for a blocked thread whose walk has just been finished. */
const struct sample_context *context_of_blocked(const struct sample *sample,
                                                const struct saved_stack *saved);
