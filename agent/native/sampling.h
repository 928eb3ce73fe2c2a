/*
 * Chooses the allocations that are sampled, on the thread that makes them, and queues each with its
 * stack. Every thread counts down its bytes to the next sample. Nothing here waits for a lock.
 */
#pragma once

#include "agent/core/records.h"
#include "agent/native/addresses.h"
#include "agent/runtime/context.h"
#include "agent/unwind/walk.h"
#include "loader/bridge.h"

/* As the bytes that are left: the thread is inside a hook, whose inner calls do not count. */
#define SAMPLING_HELD UINT64_MAX

struct native_watches {
    uint32_t count;
    struct watch items[];
};

struct native_sample {
    struct native_sample *next;
    struct sample sample;
    struct walk walk;
    struct saved_stack *saved;      /* whoever takes the sample owns these two */
    struct native_watches *watches; /* they share the sample's bytes equally */
    size_t size;
    uint64_t frames[]; /* and then the context */
};

/* From the thread pointer. The agent is opened too late for thread-local storage of its own. */
extern intptr_t sampling_countdown_offset __attribute__((visibility("hidden")));

static inline struct byte_countdown *sampling_countdown(void)
{
    return (struct byte_countdown *)(context_thread_pointer() + sampling_countdown_offset);
}

/* Whether sampling_take must follow. */
static inline bool sampling_count(size_t size)
{
    uint64_t *left = &sampling_countdown()->left;
    return __builtin_expect(__builtin_sub_overflow(*left, size, left), 0);
}

/* Once, before the others. */
void sampling_prepare(const struct loader_services *loader, uint32_t max_depth, size_t budget);
/* Returns `block`, which is NULL where the allocation has failed, and keeps errno. */
void *sampling_take(void *block, size_t size, uintptr_t caller, bool is_mapping);
/* False in a child, which has the hooks and no collector. */
bool sampling_is_hosts(void);

/* The rest is for the collector. */

/* Takes the queued samples, oldest first. Each is valid during its call. */
void sampling_drain(uint64_t now, void (*take)(const struct native_sample *sample));
/* The samples that found no room, since the last call. */
uint64_t sampling_take_lost(void);
/* Whether any thread is walking its stack. */
bool sampling_threads_reading(void);
