// Works a little five times a second until it is killed, and prints when each beat began.
#include <stdio.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

// Longer than a tick of a 100 Hz kernel. On a busy machine, a thread that keeps reading its clock
// is made to yield between ticks and may never be sampled, so this one hardly reads it.
__attribute__((noinline)) static void beat(void)
{
    unsigned long state = 1;
    for (double end = thread_cpu_seconds() + 0.011; thread_cpu_seconds() < end;) {
        for (int i = 0; i < 10000000; i++) {
            state = state * 6364136223846793005 + 1;
            __asm__ volatile("" : "+r"(state));
        }
    }
}

int main(void)
{
    for (;;) {
        struct timespec began;
        clock_gettime(CLOCK_REALTIME, &began);
        beat();
        printf("beat %lld\n", (long long)began.tv_sec * 1000 + began.tv_nsec / 1000000);
        fflush(stdout);
        usleep(190000);
    }
}
