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

/* What a function does for the program, where it is not the program's work itself. */
enum code_part {
    PART_NONE,
    PART_SYSTEM,   /* libc and its kin, and the libraries that start the runtime */
    PART_UNWINDER, /* of C++ exceptions */
    PART_RUNTIME,
    PART_JIT,
    PART_GC,
    PART_DISPATCH, /* of managed exceptions */
    PART_THREAD_START,
    PART_STUB,
    PART_HOOK, /* one of our loader's */
    PART_COUNT,
};

static inline bool part_is_runtimes(enum code_part part)
{
    return part >= PART_RUNTIME && part <= PART_DISPATCH;
}

/* Each of these stands for a run of frames: see cli/model/runtime_frames.h. */
#define FRAME_RUNTIME "libcoreclr.so![runtime]"
#define FRAME_JIT "libclrjit.so![JIT]"
#define FRAME_GC "libcoreclr.so![GC]"
#define FRAME_DISPATCH "libcoreclr.so![exception dispatch]"
#define FRAME_THREAD_START "libcoreclr.so![thread start]"

struct function {
    uint32_t module; /* dense; see model_module_name */
    enum code_origin origin;
    enum code_kind kind;
    enum code_part part;
    bool nameless;
    bool is_folded;
    bool spins;
    bool dispatches;    /* ASP.NET Core hands a request on in it */
    bool is_middleware; /* some stack has it under one that does; set once all are read */
    bool plumbing;      /* it only carries out an allocation, a throw or a wait for a lock */
    bool in_runtime;    /* it is in one of the runtime's native libraries */
    enum parking parking;
    /* CPU time at the top of a stack, which tells the collector in a stripped runtime. */
    uint64_t in_gc_ns;
    uint64_t outside_gc_ns;
};

/*
 * Needs `origin`. Where the module's owner is unknown, its name decides. A native module of the
 * framework's is a single-file program, which has the runtime built in.
 */
void function_classify(struct function *function, enum selftrace_owner owner, const char *module,
                       const char *name);
