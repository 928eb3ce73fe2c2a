#include "loader/start.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/file.h"
#include "loader/actions.h"
#include "loader/arrival.h"
#include "loader/ending.h"
#include "loader/faults.h"
#include "loader/late.h"
#include "loader/libc.h"
#include "loader/masks.h"
#include "loader/peek.h"
#include "loader/port.h"
#include "loader/program.h"
#include "loader/real.h"
#include "loader/state.h"
#include "loader/streaming.h"
#include "loader/threads.h"
#include "loader/unload.h"

/* As in linux/membarrier.h, which older headers lack. */
#define MEMBARRIER_REGISTER_PRIVATE_EXPEDITED (1 << 4)

static struct program program;
static struct loader_services services;
static enum arrival arrival;
static int argument_count;
static char **arguments;
/* Where the agent was last opened. A forked child has its state, and none of its threads. */
static _Atomic pid_t opened_in;

static bool selects(const char *processes)
{
    return services.collected || program_selected(&program, processes);
}

static void path_beside_library(const char *name, char *path, size_t size)
{
    Dl_info library = {0};
    const char *own = dladdr(&program, &library) && library.dli_fname ? library.dli_fname : "";
    char resolved[PATH_MAX];
    if (realpath(own, resolved))
        own = resolved;
    snprintf(path, size, "%.*s%s", (int)(file_base_name(own) - own), own, name);
}

static void say_untraced(const char *cause)
{
    const char *log = getenv("SELFTRACE_LOG");
    if (!log || strcasecmp(log, "off") != 0)
        dprintf(STDERR_FILENO, "selftrace: %s is not traced: %s\n", services.program, cause);
}

static const struct agent_api *open_agent(void)
{
    char path[PATH_MAX];
    path_beside_library(AGENT_FILE, path, sizeof path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct agent_api *agent = library ? dlsym(library, AGENT_ENTRY) : NULL;
    if (!agent)
        say_untraced(dlerror());
    else
        opened_in = getpid();
    return agent;
}

/* Leaves the calling thread, and the process, as they would be without us. */
static void withdraw(void)
{
    if (atomic_exchange(&loader_late_agent, NULL))
        late_withdraw();
    if (!loader_agent)
        return;
    loader_agent = NULL;
    masks_hand_over(NULL);
    actions_withdraw();
    threads_withdraw();
}

static bool watch_process(void)
{
    static bool watched;
    watched = watched || ending_prepare(withdraw);
    return watched;
}

/* The runtime does this as it starts. Once there is a second thread, it takes the kernel 10 ms. */
static void register_runtimes_barrier(void)
{
    syscall(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static void trace_with(const struct agent_api *agent)
{
    if (!threads_prepare() || !watch_process())
        return;
    if (services.dotnet) {
        register_runtimes_barrier();
        faults_enable();
    }
    loader_set_agent(agent, true);
    actions_install();
    threads_adopt_caller();
    if (!agent->start()) {
        threads_release_caller();
        withdraw();
    } else if (agent->wants_runtime()) {
        port_announce(agent->wants_inlined());
    }
}

static struct sampled_thread *own_thread(void)
{
    return loader_thread;
}

static struct byte_countdown *own_countdown(void)
{
    static THREAD_LOCAL struct byte_countdown countdown;
    return &countdown;
}

static void describe_host(void)
{
    static char default_settings[PATH_MAX];
    path_beside_library("selftrace.ini", default_settings, sizeof default_settings);
    program_init(&program, argument_count, arguments);
    const char *collected = getenv("SELFTRACE_COLLECT_PID");
    char pid[16]; /* strtol has a name in glibc 2.38 that musl lacks */
    snprintf(pid, sizeof pid, "%d", getpid());
    services = (struct loader_services){
        .program = program_name(&program),
        .default_settings = default_settings,
        .dotnet_sdk = program.dotnet_sdk,
        .by_dotnet = program_is_dotnet_command(&program),
        .collected = collected && strcmp(collected, pid) == 0,
        .selects = selects,
        .create_thread = REAL(pthread_create),
        .guard_signal = actions_guard,
        .hurry_runtime = streaming_hurry,
        .reads = &faults_guarded_reads,
        .own_thread = own_thread,
        .own_countdown = own_countdown,
        .watch_loads = unload_watch_loads,
    };
}

/* `collect` has said so of its own program. */
static void say_other_libc(const char *processes)
{
    /* Without its arguments, `dotnet` may be running any assembly. */
    bool may_be_meant = selects(processes) || (argument_count == 0 && program.dotnet_sdk);
    char cause[128];
    snprintf(cause, sizeof cause,
             "it runs on %s, and this selftrace is built for %s; use the build for %s",
             libc_running(), libc_name, libc_running());
    if (may_be_meant && !services.collected)
        say_untraced(cause);
}

static void decide(void)
{
    describe_host();
    char processes[1024];
    bool peeked = peek_processes(services.default_settings, processes, sizeof processes);
    if (libc_is_other()) {
        say_other_libc(peeked ? processes : "auto");
        return;
    }
    if (peeked && !selects(processes))
        return;

    /* Silently, as with a static program, which it is in all but form. */
    if (!libc_runs_program())
        return;

    services.dotnet = program_is_dotnet(&program);
    const struct agent_api *agent = open_agent();
    if (!agent || !agent->prepare(&services))
        return;
    if (program_has_lockless_malloc())
        say_untraced("it has its own malloc, which is not made for threads");
    else
        trace_with(agent);
}

static int trace_late_with(const struct agent_api *agent)
{
    if (!watch_process())
        return -ENOMEM;
    if (services.dotnet)
        agent->join_runtime();
    if (!late_install(agent))
        return -EBUSY;
    services.guard_signal = late_guard;
    loader_set_agent(agent, false);
    if (!agent->start())
        withdraw();
    return 0;
}

/* The hooks must have seen every thread begin. The folder has a link for each, and two more. */
static bool can_use_hooks(void)
{
    struct stat tasks;
    return arrival != ARRIVAL_OPENED && stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

static int start_late(void)
{
    if (getauxval(AT_SECURE))
        return -EPERM;
    if (!opened_in && arrival_has_module(AGENT_FILE))
        return -EEXIST;
    if (libc_is_other())
        return -ENOEXEC;
    if (!libc_runs_program() || program_has_lockless_malloc())
        return -ENOTSUP;
    describe_host();
    services.late = true;
    services.collected = false;
    services.dotnet = program_is_dotnet(&program) || arrival_has_module("libcoreclr.so");
    const struct agent_api *agent = open_agent();
    if (!agent || !agent->prepare(&services))
        return agent ? -ECANCELED : -ELIBACC;
    if (!can_use_hooks())
        return trace_late_with(agent);
    trace_with(agent);
    return 0;
}

int start_on_demand(const struct agent_api **agent)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (opened_in && opened_in != getpid())
        return -ECHILD;
    pthread_mutex_lock(&lock);
    int result = loader_any_agent() ? 0 : start_late();
    *agent = loader_any_agent();
    pthread_mutex_unlock(&lock);
    return result == 0 && !*agent ? -EAGAIN : result;
}

/* A program built with GCC's AddressSanitizer refuses to start behind any preload without this. */
HOOK const char *__asan_default_options(void);
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

void loader_start(int argc, char **argv)
{
    int saved_errno = errno;
    argument_count = argc;
    arguments = argv;
    arrival = arrival_find();
    real_find_all(arrival != ARRIVAL_OPENED);
    /* Whoever starts a set-uid program must not choose what it writes, or where. */
    if (arrival == ARRIVAL_PRELOADED && !arrival_first_copy && !getauxval(AT_SECURE))
        decide();
    errno = saved_errno;
}
