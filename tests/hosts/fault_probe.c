/* Jumps out of an SA_NODEFER handler without restoring the mask, which it has no need to. */
#include <setjmp.h>

#include "tests/hosts/host.h"

static sigjmp_buf probe;

static void on_fault(int number)
{
    burn(A_FEW_SAMPLES);
    siglongjmp(probe, number);
}

static void scenario(void)
{
    static char room[8192];
    CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    handle(SIGSEGV, on_fault, SA_ONSTACK | SA_NODEFER);
    if (sigsetjmp(probe, 0) == 0)
        raise(SIGSEGV);
    print_signals("after the jump");
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
