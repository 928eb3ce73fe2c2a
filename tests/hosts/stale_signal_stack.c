/* Frees its alternate stack without telling the kernel. It has no handler, so nothing would use it.
 */
#include <sys/mman.h>

#include "tests/hosts/host.h"

static void scenario(void)
{
    stack_t stack = {.ss_size = 65536};
    stack.ss_sp =
        mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sigaltstack(&stack, NULL) == 0);
    CHECK(mprotect(stack.ss_sp, stack.ss_size, PROT_NONE) == 0);
    must_be_sampled();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

int main(void)
{
    return host_main(scenario);
}
