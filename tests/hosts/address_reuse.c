/* Loads two plugins in turn at one address. Each has a caller of its own, to tell them apart. */
#include "tests/hosts/use_plugin.h"

NOINLINE static void call_red(long rounds)
{
    use_plugin("libhost_red.so", rounds);
    __asm__ volatile("");
}

NOINLINE static void call_blue(long rounds)
{
    use_plugin("libhost_blue.so", rounds);
    __asm__ volatile("");
}

static void scenario(void)
{
    for (long rounds = 200000000; rounds > 100000; rounds = rounds / 3 * 2) {
        call_red(rounds);
        call_blue(rounds);
    }
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
