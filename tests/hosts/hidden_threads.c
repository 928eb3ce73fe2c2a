/* Works on a thread that libc starts without going through pthread_create's public name. */
#include <threads.h>

#include "tests/hosts/host.h"

static int work(void *unused)
{
    (void)unused;
    for (int i = 0; i < 10; i++)
        must_be_sampled();
    return 0;
}

static void scenario(void)
{
    thrd_t thread;
    CHECK(thrd_create(&thread, work, NULL) == thrd_success);
    CHECK(thrd_join(thread, NULL) == thrd_success);
}

int main(void)
{
    return host_main(scenario);
}
