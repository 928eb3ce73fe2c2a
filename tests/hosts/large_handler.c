/* Has an SA_ONSTACK handler with a large frame, and no alternate stack to run it on. */
#include "tests/hosts/host.h"

static void use_a_megabyte(int number)
{
    volatile char frame[1 << 20];
    for (size_t at = sizeof frame; at > 0; at -= 512)
        frame[at - 1] = (char)number;
}

static void scenario(void)
{
    handle(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    raise(SIGUSR1);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
