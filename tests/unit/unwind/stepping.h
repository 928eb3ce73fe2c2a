/*
 * Runs a thread one instruction at a time. A handler of SIGTRAP calls begin_step first and
 * end_step last.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

struct position {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t return_address; /* just after a call */
};

#ifdef __aarch64__
#include "tests/unit/unwind/stepping_aarch64.h"
#else
#include "tests/unit/unwind/stepping_x86_64.h"
#endif
