/* Threads in each state that `stacks` shows. It ends at the end of its input. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

enum {
    SLEEPERS = 5
};

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static atomic_int interruptions;

static void cross(const char *name, pthread_mutex_t *first, pthread_mutex_t *second)
{
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(second);
}

static void *left_then_right(void *result)
{
    cross("east", &left, &right);
    return result;
}

static void *right_then_left(void *result)
{
    cross("west\033[31m", &right, &left);
    return result;
}

static void *doze(void *result)
{
    prctl(PR_SET_NAME, "dozer");
    while (poll(NULL, 0, -1) < 0 && errno == EINTR)
        interruptions++;
    return result;
}

static void *toil(void *result)
{
    prctl(PR_SET_NAME, "toiler");
    while (interruptions >= 0)
        burn(0.05);
    return result;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_create(&thread, NULL, left_then_right, NULL);
    pthread_create(&thread, NULL, right_then_left, NULL);
    for (int i = 0; i < SLEEPERS; i++)
        pthread_create(&thread, NULL, doze, NULL);
    if (argc > 1)
        pthread_create(&thread, NULL, toil, NULL);
    puts("ready");
    fflush(stdout);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    printf("%d interruptions\n", interruptions);
    return 0;
}
