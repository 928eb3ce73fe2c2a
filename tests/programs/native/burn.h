#pragma once

#include <time.h>

static inline double thread_cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Uses CPU time rather than wall time, so that a busy machine does not change the samples' count.
__attribute__((noinline, unused)) static void burn(double seconds)
{
    double end = thread_cpu_seconds() + seconds;
    while (thread_cpu_seconds() < end) {
        for (int i = 0; i < 200000; i++)
            __asm__ volatile("");
    }
}
