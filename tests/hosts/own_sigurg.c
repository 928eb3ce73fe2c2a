/* Uses the sampler's signal itself. Each one that it asks for must arrive, and no other. */
#include "tests/hosts/host.h"

static volatile sig_atomic_t received, last_code, last_value, blocked_inside;

static void count(int number)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    blocked_inside = sigismember(&blocked, number) + sigismember(&blocked, SIGUSR1);
    received++;
}

static void count_with_info(int number, siginfo_t *info, void *context)
{
    CHECK(context);
    last_code = info->si_code;
    last_value = info->si_code == SI_TKILL ? 0 : info->si_value.sival_int;
    count(number);
}

static void report(const char *after)
{
    burn(A_FEW_SAMPLES);
    printf("%s: %d received, code %d, value %d, %d blocked inside\n", after, received, last_code,
           last_value, blocked_inside);
    print_signals(after);
}

static void use_own_timer(void)
{
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG, .sigev_value.sival_int = 1};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL) == 0);
    report("timer");
    timer_delete(timer);
}

static void scenario(void)
{
    raise(SIGURG);
    struct sigaction action = {.sa_sigaction = count_with_info, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(SIGURG, &action, NULL) == 0);
    report("sigaction");
    raise(SIGURG);
    report("raise");
    sigqueue(getpid(), SIGURG, (union sigval){.sival_int = 42});
    report("sigqueue");
    use_own_timer();

    handle(SIGURG, count, (int)SA_RESETHAND | SA_NODEFER);
    report("one shot");
    raise(SIGURG);
    raise(SIGURG);
    report("one shot used");
    CHECK(signal(SIGURG, count) == SIG_DFL);
    report("signal");
    CHECK(sysv_signal(SIGURG, count) == count);
    report("sysv_signal");
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
