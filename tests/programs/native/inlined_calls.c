// flags: -O2 -g
// inlined_calls SECONDS: uses that much CPU time in two functions that are inlined into work().
#include <stdlib.h>

#include "tests/programs/native/burn.h"

#define INLINED static inline __attribute__((always_inline))

INLINED void count_to(int limit)
{
    for (int i = 0; i < limit; i++) // the loop
        __asm__ volatile("");
}

INLINED void count_for(double seconds)
{
    for (double end = thread_cpu_seconds() + seconds; thread_cpu_seconds() < end;)
        count_to(1000000); // the inner call
}

__attribute__((noinline)) static void work(double seconds)
{
    count_for(seconds / 4);     // a quarter
    count_for(seconds * 3 / 4); // three quarters
}

int main(int argc, char **argv)
{
    work(strtod(argv[argc - 1], NULL)); // the outer call
    return 0;
}
