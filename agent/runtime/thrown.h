/*
 * Records the runtime's own count of exceptions. Their events cannot give it: a thread that never
 * gets a part of the runtime's buffer loses its events without a trace, and `throw;` raises none.
 */
#pragma once

#include <sys/types.h>

#include "agent/store/output.h"

struct thrown {
    bool begun;
    uint64_t begun_at;
    uint64_t read_at;
    uint32_t reading;
    uint64_t count;
    uint64_t written;
    uint64_t events; /* without any, the session has not asked for exceptions */

    /* Of those without an event. */
    uint64_t skipped; /* because the events were off, so that readers scale others to them */
    uint64_t settled; /* although the events were on */
    uint64_t earlier_count, earlier_at;
};

/* When the session starts. */
void thrown_init(struct thrown *thrown);
void thrown_see_event(struct thrown *thrown, const struct nettrace_event *event);
/* While the session's stream is open. */
void thrown_read(struct thrown *thrown, uint64_t now);
/* Often, while the events are on. */
void thrown_settle(struct thrown *thrown);
/* While they are off and all have arrived: how many more have been skipped. */
uint64_t thrown_unaccounted(const struct thrown *thrown);
/* Records that `count` were skipped, for which the latest `sample` events stand. The last two of
 * `dying_thread`, unless that is 0, may be the fatal one and stand for no other. */
void thrown_skip(struct thrown *thrown, struct output *output, uint64_t count, uint64_t sample,
                 pid_t dying_thread);
void thrown_write(struct thrown *thrown, struct output *output);

/* Another internal call of the runtime, or 0. The count has proved the layout of their table. */
uintptr_t thrown_find_sibling(const char *name);

/* What the function at `code` loads and returns, if that is all it does; otherwise 0. */
uintptr_t thrown_decode_getter(const uint8_t *code);
#define THROWN_GETTER_SIZE 32
