#include "loader/unload.h"

#include <errno.h>

#include "loader/real.h"
#include "loader/state.h"

int unload_library(void *library)
{
    const struct agent_api *agent = loader_any_agent();
    if (!agent)
        return REAL(dlclose)(library);
    agent->before_unload();
    int result = REAL(dlclose)(library);
    int saved_errno = errno;
    /* A destructor may have forked. */
    if (loader_any_agent())
        agent->after_unload();
    errno = saved_errno;
    return result;
}

HOOK int dlclose(void *library)
{
    return unload_library(library);
}
