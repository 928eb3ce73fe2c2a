/* The tasks on a heap, and which awaits which. */
#pragma once

#include "cli/dump/heap.h"

#define DUMP_TASK_COMPLETED 0x1600000 /* any of these flags */

struct dump_task {
    uint64_t object;
    struct managed_type *type;
    uint32_t flags;
    bool awaits_task; /* one of these; otherwise a logical stack begins here */
    /* Of an async method's box; otherwise 0. `machine` is where its fields begin. */
    uint64_t machine, machine_type;
    int32_t state;
    uint64_t frames; /* of the task of runtime-async methods: the innermost one's continuation */
    /* In `continuations`: what runs when it completes, resolved to a task where there is one. */
    size_t first, end;
};

/* All zeros is an empty one. */
struct dump_tasks {
    VEC(struct dump_task) all; /* they ascend */
    dump_addresses continuations;
};

/* Finds those that are pending, or all. Whether a root leads to one is for dump_is_live to say. */
void dump_tasks_find(struct dump_tasks *tasks, struct dump_heap *heap, bool with_completed);
/* Or NULL. */
struct dump_task *dump_task_at(const struct dump_tasks *tasks, uint64_t object);
/* The awaiter that a box waits on, which lies at `machine` + its offset. */
bool dump_task_awaiter(struct dump_process *process, const struct dump_task *task,
                       struct dac_field *awaiter);
/* Where the runtime-async method of a continuation will go on, or 0; `from` where that is kept. */
struct dump_pair dump_frame_code(struct dump_process *process, uint64_t frame);
/* Appends where each of its runtime-async methods will go on, innermost first. */
void dump_task_frames(struct dump_process *process, const struct dump_task *task,
                      dump_addresses *code);
void dump_tasks_release(struct dump_tasks *tasks);
