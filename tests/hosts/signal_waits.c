/* Blocks every signal and takes them by waiting, as servers do. It must get its own and no other.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "tests/hosts/host.h"

#define AFTER_WORK(call) (burn(A_FEW_SAMPLES), (call))

static const struct timespec moment = {.tv_nsec = 1000000};

static void wait_with_signals_open(void)
{
    sigset_t nothing;
    sigemptyset(&nothing);
    struct epoll_event event;
    int epoll = epoll_create1(0);
    CHECK(AFTER_WORK(ppoll(NULL, 0, &moment, &nothing)) == 0);
    CHECK(AFTER_WORK(pselect(0, NULL, NULL, NULL, &moment, &nothing)) == 0);
    CHECK(AFTER_WORK(epoll_pwait(epoll, &event, 1, 1, &nothing)) == 0);
    close(epoll);
}

static void *worker(void *unused)
{
    must_be_sampled();
    print_signals("worker");
    return unused;
}

static void scenario(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    CHECK(AFTER_WORK(sigtimedwait(&all, NULL, &moment)) == -1 && errno == EAGAIN);
    wait_with_signals_open();

    /* A thread of the agent that had one of these open would take it, and the host would die. */
    int own[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGRTMIN + 1};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        int number = 0;
        kill(getpid(), own[i]);
        CHECK(AFTER_WORK(sigwait(&all, &number)) == 0 && number == own[i]);
    }

    struct signalfd_siginfo info;
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    CHECK(AFTER_WORK(read(signals, &info, sizeof(info))) == -1 && errno == EAGAIN);
    close(signals);
    join_thread(start_thread(worker, NULL));
}

int main(void)
{
    return host_main(scenario);
}
