#include "agent/session/collector.h"

#include <errno.h>
#include <urcu/wfcqueue.h>

#include "agent/core/log.h"
#include "agent/core/notes.h"
#include "agent/core/safe_read.h"
#include "agent/kernel/user_events.h"
#include "agent/runtime/diagnostics_switch.h"
#include "agent/runtime/held_start.h"
#include "agent/runtime/inlining.h"
#include "agent/runtime/port.h"
#include "agent/sampler/registry.h"
#include "agent/session/collector_thread.h"
#include "agent/session/ending.h"
#include "agent/session/features.h"
#include "agent/session/pause.h"
#include "agent/session/sessions.h"
#include "agent/session/sources.h"
#include "agent/session/standing.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

#define LONGEST_ROUND_NS NS_PER_S
#define CALL_PATIENCE_NS (10 * NS_PER_S)

struct call {
    struct cds_wfcq_node node;
    void (*run)(void *context);
    void *context;
    atomic_bool claimed; /* by the collector to run it, or by the caller to give up */
    struct bell done;
    atomic_int users;
};

struct collector collector = {.absent = true};

static struct __cds_wfcq_head calls_head;
static struct cds_wfcq_tail calls_tail;

static void let_go(struct call *call)
{
    if (--call->users == 0)
        free(call);
}

bool collector_call(void (*run)(void *context), void *context, struct error *error)
{
    if (collector.absent)
        return error_set_system(error, ESRCH, "the agent's thread has ended");
    struct call *call = malloc(sizeof *call);
    if (!call)
        return error_set_system(error, ENOMEM, "cannot ask the agent's thread");
    *call = (struct call){.run = run, .context = context, .users = 2};
    cds_wfcq_enqueue(&calls_head, &calls_tail, &call->node);
    bell_ring(&collector.bell);
    bool ran = bell_wait(&call->done, clock_now() + CALL_PATIENCE_NS);
    if (!ran && atomic_exchange(&call->claimed, true))
        ran = bell_wait(&call->done, UINT64_MAX);
    let_go(call);
    return ran || error_set_system(error, ETIMEDOUT, "the agent's thread does not answer");
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void await_end_of_round(void)
{
    struct error no_collector;
    collector_call(do_nothing, NULL, &no_collector);
}

void collector_await_session(uint32_t timeout_ms)
{
    held_start_await(timeout_ms, await_end_of_round);
}

static void run_calls(void)
{
    for (struct cds_wfcq_node *node;
         (node = __cds_wfcq_dequeue_blocking(&calls_head, &calls_tail));) {
        struct call *call = CONTAINER_OF(node, struct call, node);
        if (!atomic_exchange(&call->claimed, true))
            call->run(call->context);
        bell_ring(&call->done);
        let_go(call);
    }
}

static bool open_sources(void)
{
    struct error error;
    bool own_descriptors = agent_thread_leave_descriptors(&error);
    if (!own_descriptors)
        notes_add(LOG_LEVEL_INFO, "descriptors",
                  "the agent shares the host's descriptors, and so has no control socket and "
                  "reloads no settings: %s",
                  error.message);
    sessions_resume();
    if (collector_wants_runtime() && !port_open(&collector.bell, &error)) {
        notes_add(LOG_LEVEL_WARN, "runtime", "no events from .NET: %s", error.message);
        sessions_pause(0);
    }
    return own_descriptors;
}

static void close_sources(void)
{
    const struct ending_limits *limits = ending_limits(ENDING_STOPPED);
    features.control.announce_pause();
    collector.loader->hurry_runtime(true);
    sessions_pause(clock_now() + limits->runtime_ns);
    collector.loader->hurry_runtime(false);
    port_close();
    uint64_t deadline = clock_now() + limits->disk_ns;
    if (output_writer_stop(deadline))
        user_events_close();
    features.control.close(deadline);
}

static uint64_t run_round(bool own_descriptors)
{
    run_calls();
    standing_follow();
    uint64_t next = UINT64_MAX;
    if (own_descriptors) {
        log_follow_stderr();
        next = features.control.take_requests();
    }
    if (sources_want_timers() || sessions_next(NULL))
        sources_allow_timers(collector.loader->guard_signal());
    uint64_t due = sessions_run_round();
    inlining_bound();
    features.control.send_answers();
    return MIN(MIN(next, due), clock_now() + LONGEST_ROUND_NS);
}

/* Polls until a round is due at `deadline`, or the bell asks for one. */
static void await_round(uint64_t deadline, bool own_descriptors)
{
    for (;;) {
        uint64_t poll = ending_has_begun() ? UINT64_MAX : sources_poll(own_descriptors);
        if (bell_wait(&collector.bell, MIN(poll, deadline)) || poll >= deadline)
            return;
    }
}

static void collect(void *unused)
{
    (void)unused;
    static bool traces_finished;
    agent_thread_take_spares();
    bool own_descriptors = open_sources();
    collector.restarting = false;
    /* A program that ends at once need not wait for a round. */
    uint64_t next = clock_now() + 10 * NS_PER_MS;
    for (;;) {
        await_round(next, own_descriptors);
        next = UINT64_MAX;
        if (ending_is_wanted()) {
            ending_close_traces();
            traces_finished = true;
        }
        if (pause_accept())
            break;
        if (!ending_has_begun()) {
            if (traces_finished)
                sessions_carry_on();
            next = run_round(own_descriptors);
            if (traces_finished)
                collector.restarting = false;
            traces_finished = false;
        }
        /* A wait for the runtime may have taken a ring that was meant for this loop. */
        if (ending_is_wanted() || pause_is_wanted())
            next = 0;
    }
    close_sources();
}

bool collector_start_thread(struct error *error)
{
    port_expect(collector_wants_runtime());
    collector.absent = !agent_thread_start(&collector.thread, "selftrace", collect, NULL, error);
    if (collector.absent) {
        port_expect(false);
        registry_configure(0, 0);
    }
    return !collector.absent;
}

bool collector_start(const struct loader_services *services)
{
    struct error error;
    collector.loader = services;
    agent_thread_create = services->create_thread;
    safe_reader_prepare(services->reads);
    sampler_shared.collector = &collector.bell;
    __cds_wfcq_init(&calls_head, &calls_tail);
    struct host host = {
        .program = services->program,
        .flags = (services->dotnet ? SELFTRACE_CHUNK_DOTNET : 0U) |
                 (services->dotnet_sdk ? SELFTRACE_CHUNK_SDK : 0U) |
                 (services->by_dotnet ? SELFTRACE_CHUNK_BY_DOTNET : 0U) |
                 (services->collected ? SELFTRACE_CHUNK_COLLECTED : 0U),
        .has_runtime = services->dotnet && diagnostics_switched_on(),
    };
    sessions_set_host(&host, &collector.bell);
    features.control.init(&collector.bell, services->late);
    bool started = standing_start(&error);
    if (started) /* for the writer, the control socket and the port */
        agent_thread_make_spares(host.has_runtime ? 3 : 2);
    if (started && collector_start_thread(&error))
        return true;
    agent_thread_take_spares();
    agent_thread_drop_spares();
    log_warn("%s is not traced: %s", services->program, error.message);
    return false;
}

bool collector_wants_runtime(void)
{
    return sessions_host()->has_runtime;
}

void collector_await_streams(void)
{
    uint64_t deadline = clock_now() + NS_PER_S;
    while (!collector.absent && !ending_has_begun() && port_has_met_runtime() &&
           (collector.restarting || port_is_starting_streams()) && clock_now() < deadline)
        bell_wait(&(struct bell){0}, clock_now() + NS_PER_MS);
}
