/* Another preload, which wraps calls that the loader wraps too and reports that it saw them. */
#include <dlfcn.h>

#include "tests/hosts/host.h"

static bool saw_thread, saw_sigaction;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    saw_thread = true;
    return next(thread, attributes, run, argument);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    __typeof__(sigaction) *next = dlsym(RTLD_NEXT, "sigaction");
    saw_sigaction = true;
    return next(number, action, previous);
}

__attribute__((destructor)) static void report(void)
{
    printf("wrapper saw: pthread_create %d, sigaction %d\n", saw_thread, saw_sigaction);
}
