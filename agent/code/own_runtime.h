/* The host's .NET runtime, opened for lib/clr. For the collector only. */
#pragma once

#include "lib/clr/runtime.h"

struct image;

/* The host's own memory. */
const struct clr_target *own_target(void);
/* Between these, its reads share system calls, and so may be as old as the look's beginning. */
void own_look_begin(void);
void own_look_end(void);
/*
 * NULL where there is none, or it is still starting, or has failed its checks. It is sought again
 * unless that was done after `time`.
 */
const struct clr *own_runtime(uint64_t time);
/* On each round in a .NET host, so that the runtime is opened before a stack needs it. */
void own_runtime_expect(void);
/* Appends the name that its tables have for a function, if `image` is the runtime's. */
void own_runtime_put_entry_point(const struct image *image, uint64_t offset, struct buf *name);
/* Says that it has failed a later check. own_runtime goes on giving it. */
void own_runtime_distrust(const struct error *why);
/* Why names must come from its events, or NULL. */
const char *own_runtime_failure(void);
