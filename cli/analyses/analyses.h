/*
 * What the .NET runtime's events say about each process. Load the model with `observer`, and
 * read the results. Processes are kept apart, since heaps do not add up.
 */
#pragma once

#include "cli/analyses/allocations.h"
#include "cli/analyses/container_log.h"
#include "cli/analyses/contention.h"
#include "cli/analyses/counter_log.h"
#include "cli/analyses/cpu.h"
#include "cli/analyses/gc.h"
#include "cli/analyses/growth.h"
#include "cli/analyses/live.h"
#include "cli/analyses/net.h"
#include "cli/analyses/route_costs.h"
#include "cli/analyses/series.h"
#include "cli/analyses/served.h"
#include "cli/analyses/spans.h"
#include "cli/analyses/startup.h"
#include "cli/analyses/threadpool.h"

/*
 * Every analysis, after those that it needs. A row gives the flag ANALYSIS_NAME, and the type, the
 * name and the release of its state, which is a member of struct process_analysis and starts as
 * all zeros. The analysis's own file defines the struct analyser MEMBER_analyser.
 */
#define ANALYSES(ROW)                                                                              \
    ROW(CONTAINER, struct container_log, container, container_log_release)                         \
    ROW(COUNTERS, struct counter_log, counters, counter_log_release)                               \
    ROW(GC, struct gc_log, gc, gc_log_release)                                                     \
    ROW(JIT, struct jit_log, jit, jit_log_release)                                                 \
    ROW(THREADPOOL, struct thread_pool, pool, thread_pool_release)                                 \
    ROW(STARTUP, struct startup, startup, startup_release)                                         \
    ROW(SERVED, struct served, served, served_release)                                             \
    ROW(NET, struct net_log, net, net_log_release)                                                 \
    ROW(CPU, struct cpu_time, cpu, cpu_time_release)                                               \
    ROW(LABELS, struct breakdown, labelled, breakdown_release)                                     \
    ROW(ROUTES, struct route_costs, routes, route_costs_release)                                   \
    ROW(ALLOC, struct allocations, allocations, allocations_release)                               \
    ROW(LIVE, struct live_log, live, live_log_release)                                             \
    ROW(GROWTH, struct growths, growths, growths_release)                                          \
    ROW(EXCEPTIONS, struct breakdown, exceptions, breakdown_release)                               \
    ROW(CONTENTION, struct lock_waits, locks, lock_waits_release)                                  \
    ROW(STALLS, struct span_log, spans, span_log_release)

#define ROW_INDEX(name, type, member, release) ANALYSIS_INDEX_OF_##name,
#define ROW_FLAG(name, type, member, release) ANALYSIS_##name = 1 << ANALYSIS_INDEX_OF_##name,
#define ROW_STATE(name, type, member, release) type member;
#define ROW_DECLARATION(name, type, member, release) extern const struct analyser member##_analyser;

enum {
    ANALYSES(ROW_INDEX) ANALYSIS_COUNT
};

enum analysis {
    ANALYSIS_ALL = (1 << ANALYSIS_COUNT) - 1,
    ANALYSES(ROW_FLAG)
};

#define ANALYSIS_FINDINGS                                                                          \
    (ANALYSIS_ALL &                                                                                \
     ~(ANALYSIS_NET | ANALYSIS_STALLS | ANALYSIS_LABELS | ANALYSIS_COUNTERS | ANALYSIS_LIVE))

struct process_analysis {
    const struct model *model;
    unsigned wanted;
    /* These three are set for an analyser's `finish`. */
    const struct process *process;
    struct window window;
    const struct selection *selection; /* as in struct analyses */
    /* Analyses whose events came, or were asked for: zero of them then means that none occurred. */
    unsigned recorded;
    unsigned requested;
    bool connected; /* to its runtime */

    ANALYSES(ROW_STATE)
    struct series_set series; /* to which any of them may add */

    /* For an analyser's use during one call. */
    struct event_values values;
    struct buf name;
    struct buf detail;
};

/* Of the two profiles that tell of requests, `requests` knows more about each. */
static inline const struct net_log *requests_of(const struct process_analysis *process)
{
    return process->recorded & ANALYSIS_SERVED ? &process->served.log : &process->net;
}

typedef void take_event_fn(struct process_analysis *process, const struct model_event *event);

/* Takes the events, selected or not, that match all that is given of the last three. */
struct event_taker {
    take_event_fn *take;
    const char *provider;
    const char *name;
    bool (*wants)(const struct event_kind *kind);
};

/* What a session asks of the runtime. */
struct event_request {
    const char *provider;
    uint64_t keyword; /* 0 for a provider that needs none */
    bool verbose;
};

#define VIEW_BIT(view) (1U << (view))
#define MOST_EVENT_TAKERS 3

/* Any member may be left out. */
struct analyser {
    unsigned needs;                /* other analyses */
    struct event_request asked_by; /* so that it counts as recorded although no event came */
    struct event_taker events[MOST_EVENT_TAKERS];
    unsigned views; /* whose samples it takes, each as its VIEW_BIT */
    void (*take_sample)(struct process_analysis *process, const struct model_sample *sample);
    /* As `history` of struct model_observer, for those of `views` that are live ones. */
    void (*take_history)(struct process_analysis *process, const struct model_sample *sample);
    /* Tells whether the trace has its events. Is also called where it was not wanted. */
    bool (*finish)(struct process_analysis *process);
    bool is_unlabelled; /* it is made of what --label drops, and --route may */
};

ANALYSES(ROW_DECLARATION)
extern const struct analyser *const analysers[ANALYSIS_COUNT];

struct analyses {
    VEC(struct process_analysis) processes; /* as the model's */
    const struct model *model;
    struct model_observer observer;
    /* May be set before loading: start-up ends at the first event that passes this test. */
    bool (*is_chosen)(const struct event_kind *kind, const char *text);
    const char *chosen_text;
    /* May be set too: its --route and --trace-id then select requests and their calls. */
    const struct selection *selection;

    unsigned wanted;
    unsigned by_view[VIEW_COUNT]; /* those of them that take its samples */
    VEC(struct route) routes;     /* by a kind's index */
};

/* What `window` will be, for an analyser that cannot wait for its `finish`. */
struct window analysis_window(const struct model *model, const struct process *process);
/* `wanted` is a set of enum analysis. The struct must then stay where it is. */
void analyses_init(struct analyses *analyses, const struct model *model, unsigned wanted);
/* Whether any process has the events, or asked for them and had none. */
bool analyses_recorded(const struct analyses *analyses, enum analysis analysis);
void analyses_release(struct analyses *analyses);
