/* Older ways to set an action, which libc would carry out past the hooks. */
#include <stdbool.h>

#include "loader/real.h"

HOOK sighandler_t bsd_signal(int number, sighandler_t handler);

HOOK sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

HOOK int sigignore(int number)
{
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

HOOK sighandler_t sigset(int number, sighandler_t handler)
{
    bool hold = handler == SIG_HOLD;
    struct sigaction old;
    sigset_t alone;
    sigset_t before;
    sigemptyset(&alone);
    if (sigaddset(&alone, number) != 0 ||
        sigaction(number, hold ? NULL : &(struct sigaction){.sa_handler = handler}, &old) != 0 ||
        sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &alone, &before) != 0)
        return SIG_ERR;
    return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}
