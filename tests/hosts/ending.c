/* ending HOW: works, prints "ready", and ends in that way. */
#include "tests/hosts/host.h"

static volatile bool forever = true;
static char *volatile nowhere;

NOINLINE static int overflow(const volatile char *caller)
{
    volatile char frame[1024] = {*caller};
    return forever ? overflow(frame) + frame[1] : 0;
}

/* What crash reporters do: note the signal, then die of it. */
static void reraise(int number)
{
    puts("handled");
    fflush(stdout);
    signal(number, SIG_DFL);
    raise(number);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const char *how = argv[1];
    if (strcmp(how, "reraise") == 0)
        handle(SIGTERM, reraise, 0);
    must_be_sampled();
    puts("ready");
    fflush(stdout);
    if (strcmp(how, "exit") == 0)
        exit(3);
    if (strcmp(how, "_exit") == 0)
        _exit(4);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(5);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "fault") == 0)
        *nowhere = 0;
    if (strcmp(how, "overflow") == 0)
        return overflow(how);
    for (;;)
        pause();
}
