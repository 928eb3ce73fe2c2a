/* Exits from a signal handler while other threads work and start more threads. */
#include "tests/hosts/host.h"

static void *short_work(void *unused)
{
    burn(0.001);
    return unused;
}

static void *start_threads(void *unused)
{
    for (;;)
        join_thread(start_thread(short_work, NULL));
    return unused;
}

static void leave(int number)
{
    (void)number;
    _exit(0);
}

static void scenario(void)
{
    handle(SIGALRM, leave, 0);
    for (int i = 0; i < 3; i++)
        start_thread(start_threads, NULL);
    must_be_sampled();
#ifndef __GLIBC__
    /* musl's malloc has one lock, and the agent may be waiting for it: only a flush is safe. */
    sleep(2);
#endif
    ualarm(20000, 0);
    /* So that the handler most likely interrupts a thread that holds malloc's lock. */
    for (;;) {
        void *volatile block = malloc(100000);
        free(block);
    }
}

int main(void)
{
    return host_main(scenario);
}
