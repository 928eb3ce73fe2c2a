#include "agent/session/collector.h"

#include <errno.h>
#include <unistd.h>
#include <urcu/wfcqueue.h>

#include "agent/kernel/user_events.h"
#include "agent/runtime/diagnostics_switch.h"
#include "agent/runtime/port.h"
#include "agent/sampler/registry.h"
#include "agent/session/agent_thread.h"
#include "agent/session/log.h"
#include "agent/session/notes.h"
#include "agent/session/sessions.h"
#include "lib/base/clock.h"
#include "lib/nettrace/selftrace_events.h"

/* What the end of the process may cost the host: the runtime's share, the disk's, and in all. */
static const struct ending_limits {
    const char *how;
    uint64_t runtime_ns;
    uint64_t disk_ns;
    uint64_t total_ns;
} endings[] = {
    [ENDING_EXIT] = {"exit", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
    [ENDING_SIGNAL] = {"signal", 450 * NS_PER_MS, 600 * NS_PER_MS, 900 * NS_PER_MS},
    [ENDING_EXEC] = {"exec", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
    [ENDING_STOPPED] = {"stopped", 500 * NS_PER_MS, 600 * NS_PER_MS, 3 * NS_PER_S},
};

enum phase {
    PHASE_TRACING,
    PHASE_CLAIMED,
    PHASE_FINISH_WANTED,
    PHASE_FINISHED
};
enum presence {
    STAYING,
    LEAVE_WANTED,
    LEAVING
};

struct added_session {
    struct cds_wfcq_node node;
    struct settings settings;
};

atomic_bool collector_host_is_dying;

static const struct loader_services *loader;
static struct host host;
static struct agent_thread thread;
static struct bell bell;
static char *collect_settings; /* a file that exists for as long as `collect` does */

/* The thread that moves `phase` from PHASE_TRACING writes the ending and its code. */
static _Atomic enum phase phase;
static enum ending ending_wanted;
static int ending_code;
static struct bell finished;
static atomic_bool restarting; /* the sessions have yet to ask for their streams again */
static atomic_bool absent;     /* there is no collector, and none will come */

/* Taken by the host's threads alone. The registry's lock may be taken under it. */
static pthread_mutex_t pause_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned pauses;
static _Atomic enum presence presence;

static struct __cds_wfcq_head added_head;
static struct cds_wfcq_tail added_tail;

static bool open_sources(void)
{
    struct error error;
    bool own_descriptors = agent_thread_leave_descriptors(&error);
    if (!own_descriptors)
        notes_add(LOG_LEVEL_INFO, "descriptors", "the agent shares the host's descriptors: %s",
                  error.message);
    sessions_resume();
    if (host.has_runtime && !port_open(&bell, &error)) {
        notes_add(LOG_LEVEL_WARN, "runtime", "no events or names from .NET: %s", error.message);
        sessions_pause(&bell, 0);
    }
    return own_descriptors;
}

static void close_sources(void)
{
    const struct ending_limits *limits = &endings[ENDING_STOPPED];
    loader->hurry_runtime(true);
    sessions_pause(&bell, clock_now() + limits->runtime_ns);
    loader->hurry_runtime(false);
    port_close();
    if (output_writer_stop(clock_now() + limits->disk_ns))
        user_events_close();
}

static void take_added_sessions(void)
{
    for (struct cds_wfcq_node *node;
         (node = __cds_wfcq_dequeue_blocking(&added_head, &added_tail));) {
        struct added_session *added = CONTAINER_OF(node, struct added_session, node);
        sessions_add(&added->settings);
        settings_release(&added->settings);
        free(added);
    }
}

static void finish_traces(void)
{
    const struct ending_limits *limits = &endings[ending_wanted];
    loader->hurry_runtime(true);
    sessions_finish(limits->how, ending_code, &bell, clock_now() + limits->runtime_ns);
    loader->hurry_runtime(false);
    output_writer_stop(clock_now() + limits->disk_ns);
    atomic_compare_exchange_strong(&phase, &(enum phase){PHASE_FINISH_WANTED}, PHASE_FINISHED);
    bell_ring(&finished);
}

static uint64_t trace(bool own_descriptors)
{
    take_added_sessions();
    loader->guard_signal();
    if (own_descriptors)
        log_follow_stderr();
    /* A descendant that outlives `collect` has nobody to take its trace, and no cap on it. */
    if (collect_settings && access(collect_settings, F_OK) != 0 && errno == ENOENT)
        sessions_stop();
    uint64_t next = sessions_run_round();
    return MIN(next, clock_now() + NS_PER_S);
}

/* Polls until a round is due at `deadline`, or the bell asks for one. */
static void await_round(uint64_t deadline, bool own_descriptors)
{
    for (;;) {
        uint64_t poll = phase == PHASE_TRACING ? sessions_poll(own_descriptors) : UINT64_MAX;
        if (bell_wait(&bell, MIN(poll, deadline)) || poll >= deadline)
            return;
    }
}

static void collect(void *unused)
{
    (void)unused;
    static bool traces_finished;
    bool own_descriptors = open_sources();
    restarting = false;
    /* A program that ends at once need not wait for a round. */
    uint64_t next = clock_now() + 10 * NS_PER_MS;
    for (;;) {
        await_round(next, own_descriptors);
        next = UINT64_MAX;
        if (phase == PHASE_FINISH_WANTED) {
            finish_traces();
            traces_finished = true;
        }
        if (atomic_compare_exchange_strong(&presence, &(enum presence){LEAVE_WANTED}, LEAVING))
            break;
        if (phase == PHASE_TRACING) {
            if (traces_finished)
                sessions_carry_on();
            next = trace(own_descriptors);
            if (traces_finished)
                restarting = false;
            traces_finished = false;
        }
        /* A wait for the runtime may have taken a ring that was meant for this loop. */
        if (phase == PHASE_FINISH_WANTED || presence == LEAVE_WANTED)
            next = 0;
    }
    close_sources();
}

static bool start_thread(struct error *error)
{
    presence = STAYING;
    port_expect(host.has_runtime);
    absent = !agent_thread_start(&thread, "selftrace", collect, NULL, error);
    if (absent) {
        port_expect(false);
        registry_configure(0, 0);
    }
    return !absent;
}

bool collector_start(const struct loader_services *services, struct settings *settings)
{
    struct error error;
    loader = services;
    agent_thread_create = services->create_thread;
    sampler_shared.collector = &bell;
    __cds_wfcq_init(&added_head, &added_tail);
    const char *settings_file = getenv("SELFTRACE_CONFIG");
    if (getenv("SELFTRACE_COLLECT_PID") && settings_file)
        collect_settings = strdup(settings_file);

    host = (struct host){
        .program = services->program,
        .flags = (services->dotnet ? SELFTRACE_CHUNK_DOTNET : 0U) |
                 (services->dotnet_sdk ? SELFTRACE_CHUNK_SDK : 0U) |
                 (services->collected ? SELFTRACE_CHUNK_COLLECTED : 0U),
        .has_runtime = services->dotnet && diagnostics_switched_on(),
    };
    sessions_set_host(&host);
    if (!sessions_add(settings))
        return false;
    if (!start_thread(&error))
        log_warn("%s is not traced: %s", services->program, error.message);
    return !absent;
}

bool collector_add_session(struct settings *settings)
{
    struct added_session *added = malloc(sizeof *added);
    if (!added)
        return false;
    cds_wfcq_node_init(&added->node);
    added->settings = *settings;
    *settings = (struct settings){0};
    cds_wfcq_enqueue(&added_head, &added_tail, &added->node);
    bell_ring(&bell);
    return true;
}

bool collector_wants_runtime(void)
{
    return host.has_runtime;
}

void collector_pause(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pause_lock);
    if (pauses++ == 0 && !absent) {
        presence = LEAVE_WANTED;
        bell_ring(&bell);
        agent_thread_join(&thread, clock_now() + endings[ENDING_STOPPED].total_ns);
    }
    pthread_mutex_unlock(&pause_lock);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The host's next events would otherwise be raised before the runtime has our sessions again. */
static void await_streams(void)
{
    uint64_t deadline = clock_now() + NS_PER_S;
    while (!absent && phase == PHASE_TRACING && port_has_met_runtime() &&
           (restarting || port_is_starting_streams()) && clock_now() < deadline)
        bell_wait(&finished, clock_now() + NS_PER_MS);
}

void collector_resume(void)
{
    struct error error;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pause_lock);
    if (--pauses == 0 && !absent &&
        !atomic_compare_exchange_strong(&presence, &(enum presence){LEAVE_WANTED}, STAYING)) {
        absent = !agent_thread_join(&thread, clock_now() + endings[ENDING_STOPPED].total_ns);
        /* Expected after unshare(CLONE_NEWPID), which forbids new threads. */
        restarting = true;
        if (absent)
            registry_configure(0, 0);
        else if (!start_thread(&error))
            log_info("tracing has stopped: %s", error.message);
        await_streams();
    }
    pthread_mutex_unlock(&pause_lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void collector_finish(enum ending ending, int code)
{
    uint64_t deadline = clock_now() + endings[ending].total_ns;
    if (ending == ENDING_SIGNAL)
        collector_host_is_dying = true;
    if (atomic_compare_exchange_strong(&phase, &(enum phase){PHASE_TRACING}, PHASE_CLAIMED)) {
        ending_wanted = ending;
        ending_code = code;
        phase = PHASE_FINISH_WANTED;
        bell_ring(&bell);
    }
    /* The bell wakes one thread, and several may be ending the process. */
    for (uint64_t now = clock_now();
         !absent && phase != PHASE_FINISHED && phase != PHASE_TRACING && now < deadline;
         now = clock_now())
        bell_wait(&finished, now + 10 * NS_PER_MS);
}

void collector_carry_on(void)
{
    if (ending_wanted != ENDING_EXEC && ending_wanted != ENDING_STOPPED)
        return;
    restarting = true;
    phase = PHASE_TRACING;
    bell_ring(&bell);
    await_streams();
}
