/* context_capture: a thread's own registers, for a walk that no signal starts. */
#pragma once

#ifdef __aarch64__
#include "agent/runtime/context_aarch64.h"
#else
#include "agent/runtime/context_x86_64.h"
#endif
