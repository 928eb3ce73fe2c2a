#include "cli/collect/interruption.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"

/* `timeout` and some shells send one signal twice, to the process and to its group. */
#define SAME_OCCASION_NS NS_PER_S

static bool is_in_foreground(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

void interruption_init(struct interruption *interruption)
{
    sigset_t set;
    struct sigaction hangup;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    *interruption = (struct interruption){.signals = signalfd(-1, &set, SFD_CLOEXEC),
                                          .takes_enter = is_in_foreground()};
    if (interruption->signals >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
}

void interruption_release(struct interruption *interruption)
{
    if (interruption->signals >= 0)
        close(interruption->signals);
}

/* A job that was moved to the background would be stopped by a read. */
static bool read_enter(struct interruption *interruption)
{
    char line[256];
    interruption->takes_enter = is_in_foreground() && read(STDIN_FILENO, line, sizeof line) > 0;
    return interruption->takes_enter;
}

void interruption_poll(struct interruption *interruption, struct pollfd *fds, size_t count,
                       uint64_t deadline)
{
    struct signalfd_siginfo signal;
    fds[0] = (struct pollfd){.fd = interruption->signals, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = interruption->takes_enter ? STDIN_FILENO : -1, .events = POLLIN};
    uint64_t now = clock_now();
    struct timespec timeout = clock_timespec(deadline > now ? MIN(deadline - now, NS_PER_S) : 0);
    if (ppoll(fds, count, &timeout, NULL) <= 0)
        return;
    bool signalled = fds[0].revents && read(interruption->signals, &signal, sizeof signal) > 0;
    bool entered = fds[1].revents && read_enter(interruption);
    now = clock_now();
    if (!interruption->first && (signalled || entered))
        interruption->first = now;
    interruption->repeated |= signalled && now > interruption->first + SAME_OCCASION_NS;
}

bool interruption_sleep(struct interruption *interruption, uint64_t deadline)
{
    struct pollfd fds[INTERRUPTION_FDS];
    while (!interruption->first && clock_now() < deadline)
        interruption_poll(interruption, fds, COUNT_OF(fds), deadline);
    return !interruption->first;
}
