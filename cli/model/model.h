/*
 * What every report and exporter works from. A trace streams into it, and it keeps only what is
 * distinct: functions, stacks and kinds of event. Threads and processes are summed, unless the
 * selection splits them.
 */
#pragma once

#include "cli/base/warnings.h"
#include "cli/model/process.h"
#include "cli/model/selection.h"
#include "cli/model/stacks.h"
#include "cli/model/successors.h"
#include "cli/symbols/functions.h"
#include "cli/trace/catalog.h"

#define FUNCTION_NONE UINT32_MAX

/* The functions whose names get no line, even with `selection.lines`. Either may be NULL. */
struct unlined {
    const char *text;          /* those with this in their names */
    const struct map *modules; /* those of the modules with these names */
};

/* The weight that --route does not select. */
struct left_out {
    uint64_t all;
    uint64_t unknown; /* of that, what may be the route's */
};

/* All zeros is an empty one. Every time in it counts from the start of the trace's first run. */
struct model {
    struct map functions;                /* `module!name`; an entry's index is the function's id */
    VEC(struct function) function_facts; /* by that id */
    struct map modules;
    struct map
        owners; /* from an assembly's name to the enum selftrace_owner that the trace tells */
    const char *my_code; /* as in the selection */
    struct map files;    /* of source code */
    bool has_lines_in_names;
    struct unlined unlined;
    struct stack_table stacks;
    struct catalog catalog;        /* the most frequent kind first; counts are of the selection */
    VEC(struct process) processes; /* those selected; they move while the model is loaded */
    struct warnings warnings;      /* every loss and all damage */
    uint64_t start_unix_ms;
    uint64_t from_ns, to_ns;          /* what the selection covers; set at the end of model_load */
    uint64_t parked_ns;               /* thread time that the wall view leaves out */
    bool label_filters, label_splits; /* --label and --split label, which only samples obey */
    bool route_filters, route_splits; /* --route or --trace-id, and --split route */
    struct left_out left_out[VIEW_COUNT];
};

struct sample_context;

struct model_event {
    const struct nettrace_event *raw;
    const struct event_kind *kind;
    const struct process *process; /* whole, thread names included; valid until run_ended */
    uint32_t process_index;        /* in the model */
    int64_t time_ns;
    uint32_t stack; /* in the model, untrimmed; STACK_NONE for an event without one */
    bool selected;  /* by --from, --to and --thread */
    const struct sample_context *context; /* NULL where the agent told none; it has no labels */
};

/* What a thread did during a sample of the wall view. */
enum thread_state {
    THREAD_UNKNOWN, /* the runtime's sampler cannot tell */
    THREAD_RUNNING,
    THREAD_READY, /* it waited for a CPU */
    THREAD_BLOCKED,
    THREAD_STATE_COUNT,
};

/* What the program was working on at a sample, apart from its stack. Valid during the call. */
struct sample_context {
    const char *labels;   /* "key=value" lines */
    const char *route;    /* "GET /api/orders/{id}", or NULL */
    const char *trace_id; /* 32 hex digits in lower case, or NULL */
    const char *span_id;  /* 16 of them, or NULL */
    bool is_unknown;      /* it has no route because the agent could not read one */
};

/* Of a sampled block in a live view. */
struct block_life {
    const char *type_name; /* empty for the user's native memory; valid during the call */
    int64_t born_ns;       /* may lie before the trace's start */
    int64_t until_ns;      /* only for `history`: the first reading that lacks it, or INT64_MAX */
};

/* One weight that is added to one stack. Together they make exactly the model's weights. */
struct model_sample {
    enum view view;
    uint64_t weight;
    int64_t time_ns; /* for wall and contention, the start of a span that lasts `weight` */
    const struct process *process;
    uint32_t process_index;
    uint64_t thread_id;
    uint32_t stack;
    enum thread_state state;
    bool
        is_estimate; /* of exceptions that were skipped; `event` has the payload of one like them */
    struct sample_context context;
    struct block_life life;
    uint64_t lock; /* for contention, from its Start event; 0 where the runtime does not tell */
    uint64_t lock_owner; /* a thread's id */
    const struct model_event
        *event; /* that it comes from: for contention, the Stop event; for wall it may be NULL */
};

/*
 * For a report that needs single events or samples. Names may come last in a trace, so each run
 * is then read twice, and this sees the second reading: in the file's order, which is not always
 * time's. One run may hold many processes. Any callback may be NULL.
 */
struct model_observer {
    void (*event)(void *context, const struct model_event *event);
    void (*sample)(void *context, const struct model_sample *sample);
    /*
     * How live views came to be what they are, from the start whatever --from says: each sample was
     * in its view from `time_ns` to before `life.until_ns`. One block may be many in a row.
     */
    void (*history)(void *context, const struct model_sample *sample);
    void (*run_ended)(void *context);
    void (*loaded)(void *context); /* the model is complete */
    void *context;
    const struct model_observer *next; /* another that sees the same, or NULL */
    bool all_events; /* `event` also gets those of a selected process that are not `selected` */
};

struct model_options {
    bool with_signatures; /* names get their parameters, which keeps overloads apart */
    bool physical;        /* stacks as they were on the thread: nothing is added or folded away */
    unsigned without_inlined; /* as in struct stack_detail */
    bool with_lines;          /* locations get their lines; `selection.lines` implies it */
    struct unlined unlined;
    struct buf *line_events; /* or NULL: gets the lines of all places, as from line_events_write */
    const struct model_observer *observer; /* or NULL */
    struct selection selection;
    struct successors successors; /* model_load finds them */
};

/* Fails only if nothing at all can be read or is selected. Release the model either way. */
bool model_load(struct model *model, const struct trace *trace, const struct model_options *options,
                struct error *error);
void model_release(struct model *model);

/* These two find or add, and give the id. `name` is `module!name`. */
uint32_t model_add_function(struct model *model, const char *name, enum code_origin origin);
uint32_t model_add_file(struct model *model, const char *path);

/* Names move while the model is loaded. */
const char *model_function_name(const struct model *model, size_t function);
/* Without `module!`. */
const char *model_function_short_name(const struct model *model, size_t function);
const char *model_function_module(const struct model *model, size_t function);
/* CODE_GC in a stripped runtime is known only once the model is loaded. */
enum code_kind model_function_kind(const struct model *model, size_t function);
/* Whether it is an address in no known module. */
bool model_function_is_unnamed(const struct model *model, size_t function);
/* Whether it is [unsampled] or [agent], whose CPU time comes as a sum now and then. */
bool model_function_is_lump(const struct model *model, size_t function);
/* Whether it is ASP.NET Core's: a package that calls it is middleware, and passes a request on. */
bool model_function_is_pipeline(const struct model *model, size_t function);
const char *model_module_name(const struct model *model, size_t module);
/* NULL for 0. */
const char *model_file_name(const struct model *model, uint32_t file);

/* Its functions, root first, inlined ones and async callers among them. */
const uint32_t *model_stack(const struct model *model, size_t stack, size_t *depth);
/* The stack's innermost function of the user's, else of a package, else that is no means of
 * waiting. */
uint32_t model_stack_blame(const struct model *model, size_t stack);
uint64_t model_total(const struct model *model, enum view view);
uint64_t model_lost(const struct model *model);
/* False where that is a lower bound. */
bool model_lost_is_exact(const struct model *model);
/* Whether the trace holds the view's events at all, selected or not. */
bool model_has_view(const struct model *model, enum view view);
/* `cpu`, or `wall` where there are only the runtime's samples. */
enum view model_default_view(const struct model *model);
/* Fails if the trace cannot have the view, and warns where the view is an estimate or partial. */
bool model_check_view(struct model *model, enum view view, struct error *error);
