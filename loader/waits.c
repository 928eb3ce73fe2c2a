/* Keeps a sample that was pending, in a thread that blocked it past the hooks, out of sigwait. */
#include <errno.h>

#include "loader/real.h"
#include "loader/state.h"

HOOK int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    const struct agent_api *agent = loader_agent;
    if (!agent)
        return REAL(sigtimedwait)(set, info, timeout);
    siginfo_t own;
    siginfo_t *taken = info ? info : &own;
    int number;
    /* A waiting thread uses no CPU, so ours can only come at once: the timeout still holds. */
    do
        number = REAL(sigtimedwait)(set, taken, timeout);
    while (number == SAMPLE_SIGNAL && agent->owns_signal(taken));
    return number;
}

HOOK int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

HOOK int sigwait(const sigset_t *set, int *number)
{
    if (!loader_agent)
        return REAL(sigwait)(set, number);
    int taken;
    do
        taken = sigtimedwait(set, NULL, NULL);
    while (taken < 0 && errno == EINTR);
    if (taken < 0)
        return errno;
    *number = taken;
    return 0;
}
