/* Has megabytes of thread-local data, which glibc takes out of the stack of every new thread. */
#include "tests/hosts/host.h"

static __thread volatile char large[3 << 20];

static void scenario(void)
{
    large[0] = 1;
    join_thread(start_thread(sampled_thread, NULL));
}

int main(void)
{
    return host_main(scenario);
}
