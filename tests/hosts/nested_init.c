/* Run as process 1, it clones a child that is process 1 as well, and shares no thread with it. */
#include <sched.h>

#include "tests/hosts/host.h"

/* A child that took itself for the host would wait here for an agent that it does not have. */
static int end_at_once(void *unused)
{
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    CHECK(unused == NULL && getpid() == 1 && unshare(CLONE_NEWUTS) == 0);
    clock_gettime(CLOCK_MONOTONIC, &after);
    CHECK(after.tv_sec - before.tv_sec < 3);
    _exit(0);
}

static void scenario(void)
{
    static char stack[256 * 1024] __attribute__((aligned(16)));
    CHECK(getpid() == 1);
    pid_t child = clone(end_at_once, stack + sizeof stack, CLONE_NEWPID | SIGCHLD, NULL);
    CHECK(wait_for_child(child) == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
