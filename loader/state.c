#include "loader/state.h"

#include <unistd.h>

const struct agent_api *_Atomic loader_agent;
THREAD_LOCAL struct sampled_thread *loader_thread;
THREAD_LOCAL uintptr_t loader_thread_base;

static pid_t traced_pid;

void loader_set_agent(const struct agent_api *agent)
{
    traced_pid = getpid();
    loader_agent = agent;
}

const struct agent_api *loader_own_agent(void)
{
    const struct agent_api *agent = loader_agent;
    return agent && getpid() == traced_pid ? agent : NULL;
}
