#include "loader/fault_copy.h"

extern const char fault_copy_failed[] __attribute__((visibility("hidden")));

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl fault_copy, fault_copy_failed\n"
        ".hidden fault_copy, fault_copy_failed\n"
        ".type fault_copy, %function\n"
        "fault_copy:\n"
        "    .cfi_startproc\n"
        "    ldrb w4, [x3]\n"
        "    cbz w4, fault_copy_failed\n"
        "1:  cmp x2, 8\n"
        "    b.lo 2f\n"
        "    ldr x4, [x0], 8\n"
        "    str x4, [x1], 8\n"
        "    sub x2, x2, 8\n"
        "    b 1b\n"
        "2:  cbz x2, 3f\n"
        "    sub x2, x2, 1\n"
        "    ldrb w4, [x0, x2]\n"
        "    strb w4, [x1, x2]\n"
        "    b 2b\n"
        "3:  mov w0, 1\n"
        "    ret\n"
        "fault_copy_failed:\n"
        "    mov w0, 0\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size fault_copy, . - fault_copy\n"
        ".popsection\n");

bool fault_copy_abandon(ucontext_t *context)
{
    uintptr_t pc = context->uc_mcontext.pc;
    if (pc < (uintptr_t)fault_copy || pc >= (uintptr_t)fault_copy_failed)
        return false;
    context->uc_mcontext.pc = (uintptr_t)fault_copy_failed;
    return true;
}
