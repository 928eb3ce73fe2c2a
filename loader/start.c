/* Decides whether the host is traced, and if so opens the agent and turns the hooks on. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "loader/actions.h"
#include "loader/ending.h"
#include "loader/masks.h"
#include "loader/peek.h"
#include "loader/port.h"
#include "loader/program.h"
#include "loader/real.h"
#include "loader/state.h"
#include "loader/streaming.h"
#include "loader/threads.h"

static struct program program;
static struct loader_services services;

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
    snprintf(path, size, "%.*s%s", (int)(basename(own) - own), own, name);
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
    return agent;
}

/* Leaves the calling thread, and the process, as they would be without us. */
static void withdraw(void)
{
    if (!loader_agent)
        return;
    loader_agent = NULL;
    masks_hand_over(NULL);
    actions_withdraw();
    threads_withdraw();
}

static void trace_with(const struct agent_api *agent)
{
    if (!threads_prepare() || pthread_atfork(NULL, NULL, withdraw) != 0 || !ending_prepare())
        return;
    loader_set_agent(agent);
    actions_install();
    threads_adopt_caller();
    if (!agent->start()) {
        threads_release_caller();
        withdraw();
    } else if (agent->wants_runtime()) {
        port_announce();
    }
}

static void decide(int argc, char **argv)
{
    static char default_settings[PATH_MAX];
    path_beside_library("selftrace.ini", default_settings, sizeof default_settings);
    program_init(&program, argc, argv);
    const char *collected = getenv("SELFTRACE_COLLECT_PID");
    services = (struct loader_services){
        .program = program_name(&program),
        .default_settings = default_settings,
        .dotnet_sdk = program.dotnet_sdk,
        .collected = collected && strtol(collected, NULL, 10) == getpid(),
        .selects = selects,
        .create_thread = REAL(pthread_create),
        .guard_signal = actions_guard,
        .hurry_runtime = streaming_hurry,
    };
    char processes[1024];
    if (peek_processes(default_settings, processes, sizeof processes) && !selects(processes))
        return;

    /* Silently, as with a static program, which it is in all but form. */
    if (!program_runs_on_libc())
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

/* A program built with GCC's AddressSanitizer refuses to start behind any preload without this. */
HOOK const char *__asan_default_options(void);
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* glibc hands constructors the arguments of main. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    int saved_errno = errno;
    real_find_all();
    /* Whoever starts a set-uid program must not choose what it writes, or where. */
    if (!getauxval(AT_SECURE))
        decide(argc, argv);
    errno = saved_errno;
}
