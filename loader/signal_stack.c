#include "loader/signal_stack.h"

#include <sys/auxv.h>

#include "loader/real.h"
#include "loader/state.h"

/* What the sample's handler needs beside the kernel's frame. */
enum {
    HANDLER_STACK = 1024
};

static THREAD_LOCAL stack_t lent;

static bool is_lent(const stack_t *stack)
{
    return lent.ss_sp && stack->ss_sp == lent.ss_sp && !(stack->ss_flags & SS_DISABLE);
}

/* The kernel kills a process whose alternate stack cannot hold a signal's frame. */
static void stop_sampling_if_too_small(const stack_t *stack)
{
    const struct agent_api *agent = loader_own_agent();
    if (agent && loader_thread && stack->ss_size < getauxval(AT_MINSIGSTKSZ) + HANDLER_STACK)
        agent->thread_forbid(loader_thread);
}

void signal_stack_lend(stack_t stack)
{
    stack_t hosts;
    lent = stack;
    if (REAL(sigaltstack)(NULL, &hosts) != 0)
        return;
    if (hosts.ss_flags & SS_DISABLE)
        REAL(sigaltstack)(&lent, NULL);
    else
        stop_sampling_if_too_small(&hosts);
}

void signal_stack_take_back(void)
{
    stack_t current;
    if (lent.ss_sp && REAL(sigaltstack)(NULL, &current) == 0 && is_lent(&current) &&
        REAL(sigaltstack)(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    lent = (stack_t){0};
}

HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (!lent.ss_sp)
        return REAL(sigaltstack)(stack, old);
    if (stack && (stack->ss_flags & SS_DISABLE))
        stack = &lent;
    else if (stack)
        stop_sampling_if_too_small(stack);
    int result = REAL(sigaltstack)(stack, old);
    if (result == 0 && old && is_lent(old))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
