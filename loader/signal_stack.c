#include "loader/signal_stack.h"

#include <sys/auxv.h>

#include "lib/base/macros.h"
#include "loader/real.h"
#include "loader/state.h"

/* What the sample's handler needs beside the kernel's frame. */
enum {
    HANDLER_STACK = 1024
};
enum {
    USUAL_SIGNAL_FRAME = 3632, /* with AVX-512; kernels before 5.14 do not tell */
    SMALLEST_STACK = 2048      /* the kernel's MINSIGSTKSZ */
};

static THREAD_LOCAL stack_t lent;
/* The host's own, while ours, or a part of it, stands in for it. */
static THREAD_LOCAL stack_t displaced;

/* What the host's SA_ONSTACK handlers have asked for so far. */
static atomic_bool any_handler;
static atomic_bool unguarded_handler;

static bool holds(const stack_t *stack, const void *address)
{
    return (uintptr_t)address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static bool is_lent(const stack_t *stack)
{
    return holds(&lent, stack->ss_sp) && !(stack->ss_flags & SS_DISABLE);
}

static stack_t hosts_own(void)
{
    return displaced.ss_sp ? displaced : (stack_t){.ss_flags = SS_DISABLE};
}

static size_t sample_size(void)
{
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    return (frame ? frame : MAX(sizeof(ucontext_t), (size_t)USUAL_SIGNAL_FRAME)) + HANDLER_STACK;
}

/*
 * Ours stands in for a stack that the host has no handler for, which may well be freed by now, and
 * for one that a sample might overflow: the kernel would kill the process.
 */
static bool needs_stand_in(const stack_t *stack)
{
    /* Even a guarded handler's frame is still there when siglongjmp lets a sample in. */
    size_t needed = sample_size() * (unguarded_handler ? 4 : 2);
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size >= SMALLEST_STACK &&
           stack->ss_size <= lent.ss_size && (!any_handler || stack->ss_size < needed);
}

void signal_stack_lend(stack_t stack)
{
    stack_t hosts;
    lent = stack;
    if (REAL(sigaltstack)(NULL, &hosts) != 0)
        return;
    if (needs_stand_in(&hosts))
        displaced = hosts;
    if (displaced.ss_sp || (hosts.ss_flags & SS_DISABLE))
        REAL(sigaltstack)(&lent, NULL);
}

bool signal_stack_take_back(void)
{
    stack_t current;
    stack_t hosts = hosts_own();
    if (lent.ss_sp && REAL(sigaltstack)(NULL, &current) == 0 && is_lent(&current) &&
        REAL(sigaltstack)(&hosts, NULL) != 0)
        return false;
    lent = displaced = (stack_t){0};
    return true;
}

/*
 * A handler that has moved off the alternate stack may go back to the frames that it left there,
 * which the next signal would overwrite. So signals go to a half of ours that has no such frames.
 * If the handler does return, the kernel puts the former stack back.
 */
bool signal_stack_make_way(void)
{
    stack_t current;
    if (!lent.ss_sp || REAL(sigaltstack)(NULL, &current) != 0)
        return false;
    if (current.ss_flags & SS_DISABLE) /* by SS_AUTODISARM, so its room is unknown */
        return false;
    if (current.ss_flags & SS_ONSTACK)
        return (uintptr_t)&current - (uintptr_t)current.ss_sp > sample_size();

    stack_t half = {.ss_sp = lent.ss_sp, .ss_size = lent.ss_size / 2};
    if (current.ss_sp == half.ss_sp && current.ss_size == half.ss_size)
        half.ss_sp = (char *)half.ss_sp + half.ss_size;
    if (!is_lent(&current))
        displaced = current;
    /* The host's handlers must not get less room than it gave them. */
    return half.ss_size >= displaced.ss_size && REAL(sigaltstack)(&half, NULL) == 0;
}

void signal_stack_expect_handler(bool guarded)
{
    bool news = !atomic_exchange(&any_handler, true);
    news |= !guarded && !atomic_exchange(&unguarded_handler, true);
    stack_t hosts;
    if (news && lent.ss_sp && sigaltstack(NULL, &hosts) == 0 && !(hosts.ss_flags & SS_ONSTACK))
        sigaltstack(&hosts, NULL);
}

HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (!lent.ss_sp)
        return REAL(sigaltstack)(stack, old);
    stack_t real = stack ? *stack : lent;
    stack_t displacing = {0};
    if (real.ss_flags & SS_DISABLE) {
        real = lent;
    } else if (needs_stand_in(&real)) {
        displacing = real;
        real.ss_sp = lent.ss_sp;
        real.ss_size = lent.ss_size;
    }
    int result = REAL(sigaltstack)(stack ? &real : NULL, old);
    if (result == 0 && old && is_lent(old)) {
        bool in_handler = (old->ss_flags & SS_ONSTACK) || holds(&displaced, &result);
        *old = hosts_own();
        if (in_handler && displaced.ss_sp)
            old->ss_flags |= SS_ONSTACK;
    }
    if (result == 0 && stack)
        displaced = displacing;
    return result;
}
