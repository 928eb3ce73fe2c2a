/*
 * A session's events with mixed stacks: finishes the walks of the threads that raised them, and
 * gives them the form that a reader would. For the collector only.
 */
#pragma once

#include "agent/runtime/tap_device.h"
#include "lib/base/map.h"
#include "lib/nettrace/event.h"

struct tap_options {
    uint32_t max_depth;
    size_t budget;
    tap_raiser *raiser; /* NULL: every event is delivered */
    void (*event)(void *context, const struct nettrace_event *event);
    void (*lost)(void *context, const char *cause, uint64_t count);
    void *context;
};

/* All zeros is a closed tap. An open one must not move. */
struct tap {
    uint32_t channel;
    char tracepoint[TAP_NAME_SIZE];
    struct tap_options options;
    struct map types; /* from a definition to its struct nettrace_type */
};

bool tap_open(struct tap *tap, const struct tap_options *options, struct error *error);
/* Delivers what has arrived, to every open tap. */
void tap_pump(struct tap *tap);
/* The time of the oldest event that waits for the runtime to announce its code, or UINT64_MAX. */
uint64_t tap_oldest_waiting(const struct tap *tap);
/* Delivers all that is left. */
void tap_close(struct tap *tap);
