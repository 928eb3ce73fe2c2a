// Gives each thread of a host the agent's kind of timer, at its default rate. The preloaded library
// that includes this defines on_timer.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void on_timer(int number);

__attribute__((constructor)) static void start_timer(void)
{
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = gettid()};
    struct timespec period = {.tv_nsec = 1000000000 / 99};
    timer_t timer;
    if (sigaction(SIGURG, &action, NULL) != 0 ||
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
        abort();
}

static void *run(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    start_timer();
    return start.routine(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument)
{
    __typeof__(&pthread_create) real = dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    if (!start)
        abort();
    *start = (struct start){routine, argument};
    return real(thread, attributes, run, start);
}
