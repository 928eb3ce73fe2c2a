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

static void (*_Atomic load_watcher)(void);

void unload_watch_loads(void (*loaded)(void))
{
    load_watcher = loaded;
}

/* With glibc, the start-up code of every library calls this where anyone defines it. */
HOOK void __gmon_start__(void);
HOOK void __gmon_start__(void)
{
    int saved_errno = errno;
    if (load_watcher)
        load_watcher();
    errno = saved_errno;
}

HOOK int dlclose(void *library)
{
    return unload_library(library);
}
