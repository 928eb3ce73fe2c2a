/* A thread's own registers, for a walk that no signal starts. */
#pragma once

#include <ucontext.h>

/* Fills in what a walk reads, and it holds while the caller runs. getcontext is a system call. */
__attribute__((always_inline)) static inline void context_capture(ucontext_t *context)
{
    context->uc_stack = (stack_t){0};
    for (size_t i = 0; i < 29; i++)
        context->uc_mcontext.regs[i] = 0;
    /* The stack pointer and the program counter follow x30. */
    __asm__ volatile("0: stp x29, x30, [%0]\n\t"
                     "mov x16, sp\n\t"
                     "adr x17, 0b\n\t"
                     "stp x16, x17, [%0, #16]"
                     :
                     : "r"(&context->uc_mcontext.regs[29])
                     : "x16", "x17", "memory");
}

static inline char *context_thread_pointer(void)
{
    return __builtin_thread_pointer();
}
