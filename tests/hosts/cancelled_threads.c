/* Cancels busy threads at any instruction, the sampler's handler included. */
#include <semaphore.h>

#include "tests/hosts/host.h"

static sem_t started;

static void *spin_until_cancelled(void *unused)
{
    sem_post(&started);
    // NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous)
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        __asm__ volatile("");
    return unused;
}

static void scenario(void)
{
    sem_init(&started, 0, 0);
    for (int i = 0; i < 100; i++) {
        pthread_t thread = start_thread(spin_until_cancelled, NULL);
        CHECK(sem_wait(&started) == 0);
        usleep(4000);
        CHECK(pthread_cancel(thread) == 0);
        join_thread(thread);
    }
    join_thread(start_thread(sampled_thread, NULL));
}

int main(void)
{
    return host_main(scenario);
}
