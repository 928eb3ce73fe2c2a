/* A thread's own registers, for a walk that no signal starts. */
#pragma once

#include <ucontext.h>

/* Fills in what a walk reads, and it holds while the caller runs. getcontext is a system call. */
__attribute__((always_inline)) static inline void context_capture(ucontext_t *context)
{
    context->uc_stack = (stack_t){0};
    context->uc_mcontext = (mcontext_t){0};
    greg_t *registers = context->uc_mcontext.gregs;
    __asm__ volatile("0: movq %%rsp, %0\n\t"
                     "movq %%rbp, %1\n\t"
                     "movq %%rbx, %2\n\t"
                     "leaq 0b(%%rip), %%rax\n\t"
                     "movq %%rax, %3"
                     : "=m"(registers[REG_RSP]), "=m"(registers[REG_RBP]), "=m"(registers[REG_RBX]),
                       "=m"(registers[REG_RIP])
                     :
                     : "rax");
}

/* Older compilers lack the builtin. */
static inline char *context_thread_pointer(void)
{
    char *pointer;
    __asm__("movq %%fs:0, %0" : "=r"(pointer));
    return pointer;
}
