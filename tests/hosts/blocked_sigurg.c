/* Blocks the sampler's signal, and expects one of its own to stay pending until it asks for it. */
#include "tests/hosts/host.h"

static volatile sig_atomic_t received;

static void count(int number)
{
    received += number == SIGURG;
}

static void scenario(void)
{
    sigset_t urgent, nothing;
    sigemptyset(&nothing);
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    handle(SIGURG, count, 0);
    CHECK(sigprocmask(SIG_BLOCK, &urgent, NULL) == 0);

    raise(SIGURG);
    burn(A_FEW_SAMPLES);
    print_signals("raised");
    CHECK(received == 0);
    CHECK(sigtimedwait(&urgent, NULL, &(struct timespec){0}) == SIGURG);

    kill(getpid(), SIGURG);
    CHECK(sigsuspend(&nothing) == -1 && received == 1);

    raise(SIGURG);
    CHECK(sigprocmask(SIG_UNBLOCK, &urgent, NULL) == 0 && received == 2);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
