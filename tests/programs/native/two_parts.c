// two_parts STEADY VARYING: uses that many seconds of CPU time in steady() and in varying().
#include <stdlib.h>

#include "tests/programs/native/burn.h"

// Each loops in its own body, with its own count so that the compiler cannot merge the two.
#define PART(name, count)                                                                          \
    __attribute__((noinline)) static void name(double seconds)                                     \
    {                                                                                              \
        for (double end = thread_cpu_seconds() + seconds; thread_cpu_seconds() < end;) {           \
            for (int i = 0; i < (count); i++)                                                      \
                __asm__ volatile("");                                                              \
        }                                                                                          \
    }

PART(steady, 200000)
PART(varying, 200001)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    steady(strtod(argv[1], NULL));
    varying(strtod(argv[2], NULL));
    return 0;
}
