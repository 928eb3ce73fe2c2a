/*
 * Makes a model in memory, as model_load would from a trace.
 *
 *     struct model model = {0};
 *     struct model_builder built = {0};
 *     builder_process(&built, &model, "Api", 42, 10 * NS_PER_S);
 *     builder_sample(&built, VIEW_CPU, "Api!Main;Api!Work", 3 * NS_PER_MS);
 *     built.time_ns = NS_PER_S;
 *     builder_sample(&built, VIEW_ALLOC, "Api!Main;libc.so.6!malloc", 4096);
 *
 * A stack is its frames, root first, between semicolons. A frame is `module!name`, after `+` if it
 * was inlined or `~` if it is an async caller, and before `@FILE:LINE` if its place is known. A
 * module with `.so` in its name is native, `selftrace` is ours, and any other is managed.
 */
#pragma once

#include "cli/model/model.h"

/* All zeros is a new one. The first members say where the next samples and events belong. */
struct model_builder {
    const struct model_observer *observer; /* sees each as it is added, or is NULL */
    int64_t time_ns;
    uint64_t thread_id;
    enum thread_state state;
    const char *labels; /* "key=value" lines, or NULL */
    const char *route;  /* or NULL */

    struct model *model;
    struct nettrace_type type;
    struct nettrace_event raw;
    struct model_event event;
};

/*
 * Adds a whole process of the agent's to `model`, which is the caller's to release. All that
 * follows belongs to it. The result may be changed until the next process is added.
 */
struct process *builder_process(struct model_builder *builder, struct model *model,
                                const char *program, uint32_t pid, uint64_t duration_ns);
/* Names a thread, to which all that follows belongs. */
void builder_thread(struct model_builder *builder, uint64_t thread_id, const char *name);
/* These two give the stack's id. A sample is taken to come from the last event, if there is one. */
uint32_t builder_stack(struct model_builder *builder, const char *stack);
uint32_t builder_sample(struct model_builder *builder, enum view view, const char *stack,
                        uint64_t weight);
/* `name` is "" for one of the runtime's. `stack` may be NULL. The payload is not copied. */
void builder_event(struct model_builder *builder, const char *provider, uint32_t id,
                   const char *name, const char *stack, const struct buf *payload);
