/* Ends its main thread first. The process must end with the other one, and run its exit handlers.
 */
#include "tests/hosts/host.h"

static pthread_t main_thread;

static void *outlive_main(void *unused)
{
    join_thread(main_thread);
    must_be_sampled();
    print_state("last thread");
    return unused;
}

static void at_exit(void)
{
    puts("the exit handler ran");
}

static void scenario(void)
{
    atexit(at_exit);
    main_thread = pthread_self();
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

int main(void)
{
    return host_main(scenario);
}
