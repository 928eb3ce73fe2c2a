/* Does nothing unusual. Other hosts and tests run it as their child. */
#include "tests/hosts/host.h"

static void scenario(void)
{
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
