/* Its constructor runs before the preload's, and already uses a thread and the sampler's signal. */
#include <semaphore.h>

#include "tests/hosts/host.h"

void early_finish(void);

static pthread_t thread;
static sem_t go;

static void *early_thread(void *unused)
{
    CHECK(sem_wait(&go) == 0);
    for (int i = 0; i < 4; i++)
        must_be_sampled();
    return unused;
}

static void unexpected(int number)
{
    CHECK(number != SIGURG);
}

__attribute__((constructor)) static void start_early(void)
{
    handle(SIGURG, unexpected, 0);
    sem_init(&go, 0, 0);
    thread = start_thread(early_thread, NULL);
}

void early_finish(void)
{
    sem_post(&go);
    join_thread(thread);
}
