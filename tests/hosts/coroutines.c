/* Runs on stacks of its own between guard pages, and unmaps each as soon as it is done with it. */
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/hosts/host.h"

enum {
    PAGE = 4096,
    STACK_SIZE = 8 * PAGE
};

static ucontext_t scheduler, coroutine;

static void in_coroutine(void)
{
    for (;;) {
        burn(0.002);
        CHECK(swapcontext(&coroutine, &scheduler) == 0);
    }
}

static void run_one(void)
{
    char *area = mmap(NULL, STACK_SIZE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + PAGE, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = area + PAGE, .ss_size = STACK_SIZE};
    makecontext(&coroutine, in_coroutine, 0);
    for (int i = 0; i < 5; i++)
        CHECK(swapcontext(&scheduler, &coroutine) == 0);
    munmap(area, STACK_SIZE + 2 * PAGE);
}

static void scenario(void)
{
    for (int i = 0; i < 30; i++)
        run_one();
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
