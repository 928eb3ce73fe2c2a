/*
 * Stops the agent's threads around calls that fail in a process with several threads, or that
 * abort it when threads differ in their capabilities. New ones inherit the caller's new rights.
 */
#include <errno.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>

#include "loader/real.h"
#include "loader/state.h"

static const struct agent_api *pause_agent(void)
{
    const struct agent_api *agent = loader_any_agent();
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

/* A process whose children go to another PID namespace gets no new thread, so ours will not return.
 */
static const struct agent_api *finish_before(int namespaces)
{
    const struct agent_api *agent = namespaces & CLONE_NEWPID ? loader_any_agent() : NULL;
    if (agent)
        agent->finish(ENDING_STOPPED, 0);
    return agent;
}

static int carry_on(const struct agent_api *finished, int result)
{
    int saved_errno = errno;
    if (finished)
        finished->carry_on();
    errno = saved_errno;
    return result;
}

HOOK int unshare(int flags)
{
    const struct agent_api *finished = finish_before(flags);
    const struct agent_api *agent = pause_agent();
    return carry_on(finished, resume_agent(agent, REAL(unshare)(flags)));
}

HOOK int setns(int fd, int type)
{
    int saved_errno = errno;
    int actual = type == 0 && loader_any_agent() ? ioctl(fd, NS_GET_NSTYPE) : type;
    errno = saved_errno;
    const struct agent_api *finished = finish_before(actual > 0 ? actual : 0);
    const struct agent_api *agent = pause_agent();
    return carry_on(finished, resume_agent(agent, REAL(setns)(fd, type)));
}
