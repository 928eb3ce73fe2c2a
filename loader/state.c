#include "loader/state.h"

#include <sys/mman.h>
#include <unistd.h>

const struct agent_api *_Atomic loader_agent;
const struct agent_api *_Atomic loader_late_agent;
THREAD_LOCAL struct sampled_thread *loader_thread;
THREAD_LOCAL uintptr_t loader_thread_base;

static pid_t *traced_pid;

/* A child in a PID namespace of its own can have the host's id, so a copy of this reads as 0. */
static pid_t *uninherited_pid(void)
{
    static pid_t inherited;
    pid_t *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return &inherited;
    madvise(page, sizeof *page, MADV_WIPEONFORK);
    return page;
}

void loader_set_agent(const struct agent_api *agent, bool with_hooks)
{
    traced_pid = uninherited_pid();
    *traced_pid = getpid();
    if (with_hooks)
        loader_agent = agent;
    else
        loader_late_agent = agent;
}

const struct agent_api *loader_own_agent(void)
{
    const struct agent_api *agent = loader_agent;
    return agent && getpid() == *traced_pid ? agent : NULL;
}

const struct agent_api *loader_any_agent(void)
{
    const struct agent_api *agent = loader_late_agent;
    return agent && getpid() == *traced_pid ? agent : loader_own_agent();
}
