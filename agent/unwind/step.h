/*
 * Registers, a frame's rule in one word, and one step from a frame to its caller, as this
 * architecture has them. All is async-signal-safe.
 */
#pragma once

#ifdef __aarch64__
#include "agent/unwind/step_aarch64.h"
#else
#include "agent/unwind/step_x86_64.h"
#endif
