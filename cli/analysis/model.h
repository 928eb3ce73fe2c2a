/*
 * What every report and exporter works from. A trace streams into it, and it keeps only what is
 * distinct: functions, stacks and kinds of event. Threads and processes are summed.
 */
#pragma once

#include "cli/analysis/catalog.h"
#include "cli/analysis/process.h"
#include "cli/analysis/stacks.h"
#include "cli/trace/warnings.h"

/* All zeros is an empty one. */
struct model {
    struct map functions;      /* `module!name`; an entry's index is the function's id */
    struct stack_table stacks; /* of uint32_t function ids, root first */
    struct catalog catalog;    /* the most frequent kind first */
    VEC(struct process) processes;
    struct warnings warnings; /* every loss and all damage */
};

struct model_event {
    const struct nettrace_event *raw;
    const struct event_kind *kind;
    const struct process *process;
    uint32_t pointer_size;
    int64_t time_ns; /* since the start of the process's trace */
    uint32_t stack;  /* in the model; STACK_NONE for an event without one */
};

/*
 * For a report that needs single events. Names may come last in a trace, so each run is then read
 * twice, and this sees the second reading: in the file's order, which is not always time's.
 * A failure must set the error's code.
 */
struct model_observer {
    bool (*event)(void *context, const struct model_event *event, struct error *error);
    bool (*run_ended)(void *context, struct error *error);
    void *context;
};

struct model_options {
    bool with_signatures; /* names get their parameters, which keeps overloads apart */
    const struct model_observer *observer; /* or NULL */
};

/* Fails only if nothing at all can be read. Release the model either way. */
bool model_load(struct model *model, const struct trace *trace, const struct model_options *options,
                struct error *error);
void model_release(struct model *model);

const char *model_function_name(const struct model *model, size_t function);
const uint32_t *model_stack(const struct model *model, size_t stack, size_t *depth);
uint64_t model_total(const struct model *model, enum view view);
uint64_t model_lost(const struct model *model);
/* `cpu`, or `wall` where there are only the runtime's samples. */
enum view model_default_view(const struct model *model);
/* Fails if the trace cannot have the view, and warns where the view is an estimate or partial. */
bool model_check_view(struct model *model, enum view view, struct error *error);
