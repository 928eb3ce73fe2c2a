// A thread that waits, takes a name only then, and waits again until the process ends.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t named;

static void *wait_under_two_names(void *unused)
{
    usleep(200000);
    pthread_setname_np(pthread_self(), "second");
    sem_post(&named);
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    sem_init(&named, 0, 0);
    return pthread_create(&thread, NULL, wait_under_two_names, NULL) != 0 || sem_wait(&named) != 0;
}
