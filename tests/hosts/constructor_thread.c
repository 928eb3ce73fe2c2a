/* Does all its work on a thread that a library started before main. */
// link: libhost_early
#include "tests/hosts/host.h"

void early_finish(void);

static void scenario(void)
{
    early_finish();
}

int main(void)
{
    return host_main(scenario);
}
