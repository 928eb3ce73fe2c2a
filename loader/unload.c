/* Tells the agent when code may go away, so that no rule or name outlives it. */
#include <errno.h>

#include "loader/real.h"
#include "loader/state.h"

HOOK int dlclose(void *library)
{
    const struct agent_api *agent = loader_own_agent();
    if (!agent)
        return REAL(dlclose)(library);
    agent->before_unload();
    int result = REAL(dlclose)(library);
    int saved_errno = errno;
    /* A destructor may have forked. */
    if (loader_own_agent())
        agent->after_unload();
    errno = saved_errno;
    return result;
}
