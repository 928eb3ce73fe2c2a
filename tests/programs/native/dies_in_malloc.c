// Works until a line of input comes, and then aborts inside free, holding malloc's lock.
// With an argument, a handler turns the abort into _exit(3).
// flags: -fno-builtin
// link: m
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

static void leave(int number)
{
    (void)number;
    _exit(3);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        signal(SIGABRT, leave);
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
        burn(0.005);
    // The first samples in libm, too late for the agent to have sorted its names.
    for (double end = thread_cpu_seconds() + 0.03; thread_cpu_seconds() < end;) {
        for (int i = 0; i < 10000; i++)
            (void)j0(i);
    }
    // Too large for the caches that need no lock. The second keeps the first off the heap's top.
    void *volatile blocks[] = {malloc(5000), malloc(5000)};
    free(blocks[0]);
    free(blocks[0]); // NOLINT(clang-analyzer-unix.Malloc): the fault under test
    return 0;
}
