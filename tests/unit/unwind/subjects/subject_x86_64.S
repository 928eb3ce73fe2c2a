/* Frames that only assembly has. Each calls the function in rdi. */
    .text

/* As OpenSSL does: the stack pointer of the entry is kept in a realigned frame. */
saved_stack_pointer:
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register rax
    push %rbp
    .cfi_offset rbp, -16
    sub $64, %rsp
    and $-64, %rsp
    mov %rax, 8(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8 /* CFA = *(rsp + 8) + 8 */
    xor %ebp, %ebp
    call *%rdi
    mov 8(%rsp), %rsi
    .cfi_def_cfa rsi, 8
    mov -8(%rsi), %rbp
    .cfi_restore rbp
    mov %rsi, %rsp
    .cfi_def_cfa_register rsp
    ret
    .cfi_endproc

/* As vfork does. */
return_address_in_register:
    .cfi_startproc
    pop %rsi
    .cfi_adjust_cfa_offset -8
    .cfi_register rip, rsi
    nop
    push %rsi
    .cfi_adjust_cfa_offset 8
    .cfi_offset rip, -8
    ret
    .cfi_endproc

leaf_without_rules:
    nop
    lea 1(%rdi), %rax
    ret

    .globl odd_frames
    .hidden odd_frames
    .type odd_frames, @function
odd_frames:
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register rbx
    and $-32, %rsp
    call return_address_in_register
    call leaf_without_rules
    call saved_stack_pointer
    mov %rbx, %rsp
    .cfi_def_cfa_register rsp
    pop %rbx
    .cfi_adjust_cfa_offset -8
    .cfi_restore rbx
    ret
    .cfi_endproc
    .size odd_frames, . - odd_frames

    .section .note.GNU-stack, "", @progbits
