/* Ends its main thread while a thread of C11 works on. */
#include <threads.h>

#include "tests/hosts/host.h"

static thrd_t main_thread;

static int work(void *unused)
{
    (void)unused;
    CHECK(thrd_join(main_thread, NULL) == thrd_success);
    must_be_sampled();
    return puts("the work is done") < 0;
}

static void scenario(void)
{
    thrd_t thread;
    main_thread = thrd_current();
    CHECK(thrd_create(&thread, work, NULL) == thrd_success);
    thrd_exit(0);
}

int main(void)
{
    return host_main(scenario);
}
