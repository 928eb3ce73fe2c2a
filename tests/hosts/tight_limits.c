/* Lowers its limits for a while. The agent's files must not earn it a SIGXFSZ. */
#include <sys/resource.h>

#include "tests/hosts/host.h"

static void *short_work(void *unused)
{
    burn(A_FEW_SAMPLES);
    return unused;
}

static void work_without(unsigned char resource)
{
    struct rlimit before;
    CHECK(getrlimit(resource, &before) == 0);
    CHECK(setrlimit(resource, &(struct rlimit){0, before.rlim_max}) == 0);
    join_thread(start_thread(short_work, NULL));
    usleep(1100000); /* longer than the flush interval */
    CHECK(setrlimit(resource, &before) == 0);
}

static void scenario(void)
{
    join_thread(start_thread(short_work, NULL)); /* leaves a stack for the next thread */
    work_without(RLIMIT_AS);
    work_without(RLIMIT_FSIZE);
    work_without(RLIMIT_NOFILE);
    work_without(RLIMIT_SIGPENDING);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
