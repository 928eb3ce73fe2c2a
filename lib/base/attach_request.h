/*
 * What the command and the loader tell each other when a runtime loads the library as a profiler.
 * The request travels as the profiler's CLSID, and the answer as the HRESULT of the load.
 */
#pragma once

#include <errno.h>
#include <stdint.h>

#define ATTACH_REQUEST_MARK "selftrace 1"
#define ATTACH_COPY_MARK "selftrace c" /* for a forked copy, in place of the agent */

struct attach_request {
    /* Holds up a runtime that is starting until a session has begun, for at most so long. */
    uint32_t wait_ms;
    char mark[sizeof ATTACH_REQUEST_MARK];
};

_Static_assert(sizeof(struct attach_request) == 16, "the size of a CLSID");

/* CLASS_E_CLASSNOTAVAILABLE: the agent runs, and the profiler's slot stays free. */
#define ATTACH_DONE UINT32_C(0x80040111)
/* With the pause in its low bits, in milliseconds: the copy was made. */
#define ATTACH_COPIED UINT32_C(0xa5e20000)
/* With an errno value in its low bits, as selftrace_start would return it. */
#define ATTACH_FAILED UINT32_C(0xa5e10000)
#define ATTACH_ERRNO_MASK UINT32_C(0xffff)

static inline const char *attach_failure_text(int code)
{
    switch (code) {
    case EPERM:
        return "the program is set-uid, or has file capabilities";
    case EEXIST:
        return "the process has the agent of another installation";
    case ENOTSUP:
        return "the program's malloc is not made for threads";
    case ENOEXEC:
        return "the program has loaded a selftrace that is built for another libc";
    case ELIBACC:
        return "the agent or a library of its is missing, as the program's stderr says; the "
               "tarball has them all";
    case EBUSY:
        return "the program handles SIGURG on an alternate stack, as Go does; use LD_PRELOAD";
    case ECHILD:
        return "a forked child is not traced until it execs";
    case ESRCH:
        return "no such session runs";
    case ENOMEM:
        return "out of memory";
    default:
        return "the agent cannot start, as the program's stderr says";
    }
}
