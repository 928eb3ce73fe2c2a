/*
 * Stops the agent's threads around calls that fail in a process with several threads, or that
 * abort it when threads differ in their capabilities. New ones inherit the caller's new rights.
 */
#include <errno.h>

#include "loader/real.h"
#include "loader/state.h"

static const struct agent_api *pause_agent(void)
{
    const struct agent_api *agent = loader_own_agent();
    if (agent)
        agent->pause();
    return agent;
}

static int resume_agent(const struct agent_api *agent, int result)
{
    int saved_errno = errno;
    if (agent)
        agent->resume();
    errno = saved_errno;
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in parentheses
#define PAUSED(name, parameters, arguments)                                                        \
    HOOK int name parameters                                                                       \
    {                                                                                              \
        const struct agent_api *agent = pause_agent();                                             \
        return resume_agent(agent, REAL(name) arguments);                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

PAUSED(unshare, (int flags), (flags))
PAUSED(setns, (int fd, int type), (fd, type))
PAUSED(setuid, (uid_t user), (user))
PAUSED(setgid, (gid_t group), (group))
PAUSED(seteuid, (uid_t user), (user))
PAUSED(setegid, (gid_t group), (group))
PAUSED(setreuid, (uid_t real, uid_t effective), (real, effective))
PAUSED(setregid, (gid_t real, gid_t effective), (real, effective))
PAUSED(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
PAUSED(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
PAUSED(setgroups, (size_t count, const gid_t *groups), (count, groups))
PAUSED(initgroups, (const char *user, gid_t group), (user, group))
