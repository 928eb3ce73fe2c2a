// Works a little five times a second until it is killed, and prints when each beat began.
#include <stdio.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

// Longer than a tick of a 100 Hz kernel, so that each beat is sampled.
__attribute__((noinline)) static void beat(void)
{
    burn(0.011);
    __asm__ volatile(""); // no tail call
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
