/* Works in its own fault handler, on an alternate stack that fits one signal's frame but not two.
 */
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/hosts/host.h"

enum {
    PAGE = 4096,
    AREA = 16 * PAGE,
    ROOM_LEFT = 1024
};

static sigjmp_buf recovered;
static char *guard_page;
static uintptr_t handler_frame;

static void on_fault(int number)
{
    handler_frame = (uintptr_t)__builtin_frame_address(0);
    burn(0.005);
    siglongjmp(recovered, number);
}

NOINLINE static void fault_on(stack_t stack)
{
    CHECK(sigaltstack(&stack, NULL) == 0);
    if (!sigsetjmp(recovered, 1))
        *(volatile char *)guard_page = 0;
}

static void scenario(void)
{
    guard_page =
        mmap(NULL, PAGE + AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard_page != MAP_FAILED && mprotect(guard_page, PAGE, PROT_NONE) == 0);
    char *lowest = guard_page + PAGE;
    handle(SIGSEGV, on_fault, SA_ONSTACK);
    fault_on((stack_t){.ss_sp = lowest, .ss_size = AREA});

    /* Rounded, so that a few frames of a library that wraps the handler do not change it. */
    size_t used = (uintptr_t)lowest + AREA - handler_frame;
    size_t size = (used + ROOM_LEFT + 1023) / 1024 * 1024;
    for (int i = 0; i < 40; i++)
        fault_on((stack_t){.ss_sp = lowest, .ss_size = size});
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
