#include "loader/fault_copy.h"

extern const char fault_copy_failed[] __attribute__((visibility("hidden")));

__asm__(".pushsection .text\n"
        ".globl fault_copy, fault_copy_failed\n"
        ".hidden fault_copy, fault_copy_failed\n"
        ".type fault_copy, @function\n"
        "fault_copy:\n"
        "    .cfi_startproc\n"
        "    cmpb $0, (%rcx)\n"
        "    je fault_copy_failed\n"
        "1:  cmp $8, %rdx\n"
        "    jb 2f\n"
        "    mov (%rdi), %rax\n"
        "    mov %rax, (%rsi)\n"
        "    add $8, %rdi\n"
        "    add $8, %rsi\n"
        "    sub $8, %rdx\n"
        "    jmp 1b\n"
        "2:  test %rdx, %rdx\n"
        "    jz 3f\n"
        "    dec %rdx\n"
        "    movb (%rdi,%rdx), %al\n"
        "    movb %al, (%rsi,%rdx)\n"
        "    jmp 2b\n"
        "3:  mov $1, %eax\n"
        "    ret\n"
        "fault_copy_failed:\n"
        "    xor %eax, %eax\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size fault_copy, . - fault_copy\n"
        ".popsection\n");

bool fault_copy_abandon(ucontext_t *context)
{
    uintptr_t pc = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    if (pc < (uintptr_t)fault_copy || pc >= (uintptr_t)fault_copy_failed)
        return false;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)fault_copy_failed;
    return true;
}
