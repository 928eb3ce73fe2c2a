/* What a handler needs to find its way through a managed function on this architecture. */
#pragma once

#ifdef __aarch64__
#include "agent/unwind/managed_shape_aarch64.h"
#else
#include "agent/unwind/managed_shape_x86_64.h"
#endif
