/* What kind of code a function is, as its module and its name tell. */
#pragma once

#include "lib/base/map.h"
#include "lib/events/selftrace_events.h"

enum code_kind {
    CODE_USER, /* of the user's own projects */
    CODE_PACKAGE,
    CODE_FRAMEWORK, /* with the runtime's stubs, and code that is made at run time */
    CODE_JIT,
    CODE_GC,
    CODE_NATIVE,
    CODE_KERNEL,
    CODE_MARKER, /* no code: selftrace![unsampled], thread!main (7) */
    CODE_KIND_COUNT,
};

/* "user", "package", "framework", "jit", "gc", "native", "kernel", "marker" */
extern const char *const code_kind_names[CODE_KIND_COUNT];

/* What a frame says about a thread that waits. */
enum parking {
    PARKING_NONE,
    PARKING_MEANS, /* it is only how the thread waits */
    PARKING_PLACE, /* it is where one of the runtime's threads waits for work */
};

enum code_origin {
    ORIGIN_MANAGED,
    ORIGIN_NATIVE,
    ORIGIN_KERNEL,
    ORIGIN_MARKER,
};

struct function {
    uint32_t module; /* dense; see model_module_name */
    enum code_origin origin;
    enum code_kind kind;
    bool plumbing;   /* it only carries out an allocation, a throw or a wait for a lock */
    bool in_runtime; /* it is in one of the runtime's native libraries */
    enum parking parking;
    /* CPU time at the top of a stack, which tells the collector in a stripped runtime. */
    uint64_t in_gc_ns;
    uint64_t outside_gc_ns;
};

/* Needs `origin`. Where the module's owner is unknown, its name decides. */
void function_classify(struct function *function, enum selftrace_owner owner, const char *module,
                       const char *name);
