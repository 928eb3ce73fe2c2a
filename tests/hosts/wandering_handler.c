/*
 * Handles faults as .NET does: it moves off the alternate stack and unblocks the signal. Then it
 * goes back to the frames that it left there, or jumps away for good.
 */
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/hosts/host.h"

enum {
    PAGE = 4096,
    STACK = 16 * PAGE
};

static char *page;
static bool goes_back;
static jmp_buf away;

static void work_elsewhere(void)
{
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &fault, NULL) == 0);
    burn(A_FEW_SAMPLES);
    if (!goes_back)
        _longjmp(away, 1);
    CHECK(mprotect(page, PAGE, PROT_WRITE) == 0);
}

static void on_fault(int number)
{
    static char other_stack[STACK];
    static ucontext_t elsewhere;
    ucontext_t handler;
    CHECK(number == SIGSEGV && getcontext(&elsewhere) == 0);
    elsewhere.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = STACK};
    elsewhere.uc_link = &handler;
    makecontext(&elsewhere, work_elsewhere, 0);
    CHECK(swapcontext(&handler, &elsewhere) == 0);
}

NOINLINE static void fault_in_both_ways(void)
{
    static int round;
    for (round = 0; round < 6; round++) {
        goes_back = round % 3 == 0;
        CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
        if (!_setjmp(away))
            *(volatile char *)page = 0;
        print_signals("after a fault");
    }
}

/* Such a stack has no room for a signal's frame, so samples must still land on another. */
static void work_on_a_full_stack(void)
{
    static ucontext_t caller, cramped;
    char *area =
        mmap(NULL, (size_t)2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area, PAGE, PROT_NONE) == 0 && getcontext(&cramped) == 0);
    cramped.uc_stack = (stack_t){.ss_sp = area + PAGE, .ss_size = 768};
    cramped.uc_link = &caller;
    makecontext(&cramped, must_be_sampled, 0);
    CHECK(swapcontext(&caller, &cramped) == 0);
}

static void scenario(void)
{
    static char alternate[STACK];
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK}, NULL) == 0);
    handle(SIGSEGV, on_fault, SA_ONSTACK);
    fault_in_both_ways();
    work_on_a_full_stack();

    stack_t last;
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &last) == 0 && last.ss_sp == alternate);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
