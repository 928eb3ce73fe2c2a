// `short_threads COUNT` runs threads that each live for less than a tick, and prints the
// process's CPU time in microseconds.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/programs/native/burn.h"

static void *brief_work(void *unused)
{
    burn(0.0005);
    return unused;
}

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, brief_work, NULL) != 0)
            return 1;
        pthread_join(thread, NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                        usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
    return 0;
}
