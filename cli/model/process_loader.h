/* One process of a run, while that is read. */
#pragma once

#include "cli/model/contexts.h"
#include "cli/model/labels.h"
#include "cli/model/samples.h"
#include "cli/model/stack_namer.h"
#include "cli/model/weight_sums.h"

/* What the processes of a run share. */
struct run_pass {
    struct model *model;
    const struct model_options *options;
    bool second; /* names are known, and a stack's id is the model's */
    uint64_t start_ticks;
    int64_t start_ns; /* the same moment on the model's clock */
    double ns_per_tick;
    uint64_t period_ns;
    const struct model_event *event; /* the one at hand in a second pass, or NULL */
};

struct process_loader {
    struct run_pass *pass;
    struct process *process; /* `own`, until it is selected and moves into the model */
    struct process own;
    uint32_t process_index;
    bool selected;
    uint64_t newest;
    uint32_t last_chunk;
    VEC(uint64_t) counts; /* of events, by their kind's index */

    struct symbols symbols;
    struct stack_namer namer;
    struct samples samples;
    struct weight_sums sums;
    struct labels labels;
    struct contexts contexts;
    struct map named_threads; /* those that have had a name that --thread matches */
    uint64_t wanted_thread;   /* 1 + the id that --thread gives, or 0 */
};

/* Rounded, and small enough to be added to another. */
static inline uint64_t run_pass_ticks_to_ns(const struct run_pass *pass, uint64_t ticks)
{
    double ns = (double)ticks * pass->ns_per_tick + 0.5;
    return ns < 0x1p61 ? (uint64_t)ns : UINT64_C(1) << 61;
}

static inline int64_t run_pass_time(const struct run_pass *pass, uint64_t timestamp)
{
    uint64_t start = pass->start_ticks;
    return pass->start_ns + (timestamp >= start
                                 ? (int64_t)run_pass_ticks_to_ns(pass, timestamp - start)
                                 : -(int64_t)run_pass_ticks_to_ns(pass, start - timestamp));
}

struct process_loader *process_loader_new(struct run_pass *pass, uint32_t process_id,
                                          uint64_t start_ticks);
void process_loader_free(struct process_loader *loader);
void process_loader_name_thread(struct process_loader *loader, uint64_t thread_id,
                                const char *name);
/* Takes what an event of a first pass says about names and the process. */
void process_loader_take_event(struct process_loader *loader, enum event_role role,
                               const struct nettrace_event *event);
/* Ends the first pass, and moves the process into the model if it is selected. */
void process_loader_finish(struct process_loader *loader);
/* Forgets all weights and counts, for a second pass. */
void process_loader_restart(struct process_loader *loader);

bool process_loader_selects_thread(const struct process_loader *loader, uint64_t thread_id);

static inline bool process_loader_selects(const struct process_loader *loader,
                                          const struct nettrace_event *event)
{
    const struct selection *selection = &loader->pass->options->selection;
    if (selection->thread && !process_loader_selects_thread(loader, event->thread_id))
        return false;
    if (selection->of_events) {
        struct request_tag tag = contexts_tag(&loader->contexts);
        if (!contexts_select(&loader->contexts, &tag))
            return false;
    }
    if (selection->from_ns == 0 && selection->to_ns == 0)
        return true;
    return selection_has_time(selection, run_pass_time(loader->pass, event->timestamp));
}
