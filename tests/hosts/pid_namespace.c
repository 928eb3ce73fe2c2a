/* Makes a PID namespace for its children, after which the kernel refuses it any new thread. */
#include <sched.h>

#include "tests/hosts/host.h"

static void scenario(void)
{
    must_be_sampled();
    printf("unshare: %d\n", unshare(CLONE_NEWUSER | CLONE_NEWPID));
    burn(A_FEW_SAMPLES);
    pid_t child = fork();
    if (child == 0) {
        printf("the child is the first process: %d\n", getpid() == 1);
        exit(0);
    }
    CHECK(wait_for_child(child) == 0);
}

int main(void)
{
    return host_main(scenario);
}
