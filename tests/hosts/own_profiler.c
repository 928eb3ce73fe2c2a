/* Has a profiler of its own, whose handler interrupts the sampler's and may jump out of it. */
#include <setjmp.h>
#include <sys/time.h>

#include "tests/hosts/host.h"

static sigjmp_buf restart;
static volatile sig_atomic_t ticks;

static void count(int number)
{
    ticks += number == SIGPROF;
}

static void jump(int number)
{
    siglongjmp(restart, number);
}

static void set_timer(unsigned char which, long microseconds)
{
    struct timeval period = {.tv_usec = microseconds};
    CHECK(setitimer(which, &(struct itimerval){period, period}, NULL) == 0);
}

static void scenario(void)
{
    handle(SIGPROF, count, SA_RESTART);
    handle(SIGALRM, jump, 0);
    set_timer(ITIMER_PROF, 1000);
    if (!sigsetjmp(restart, 1))
        set_timer(ITIMER_REAL, 200);
    while (ticks < 100)
        continue;
    set_timer(ITIMER_REAL, 0);
    set_timer(ITIMER_PROF, 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
