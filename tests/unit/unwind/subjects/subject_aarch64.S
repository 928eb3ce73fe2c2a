/* Frames that only assembly has. odd_frames calls the function in x0. */
    .text

/* As glibc's rawmemchr does. */
return_address_in_register:
    .cfi_startproc
    mov x15, x30
    .cfi_register x30, x15
    mov x30, xzr
    nop
    mov x30, x15
    .cfi_restore x30
    ret
    .cfi_endproc

leaf_without_rules:
    nop
    add x1, x0, #1
    ret

/* The link register is saved alone, far from the stack pointer, and there is no frame record. */
without_record:
    .cfi_startproc
    str x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    sub sp, sp, #8192
    .cfi_def_cfa_offset 8208
    blr x0
    add sp, sp, #8192
    .cfi_def_cfa_offset 16
    ldr x30, [sp], #16
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc

/* As clang lays a frame out: the CFA counts from the frame pointer. */
    .globl odd_frames
    .hidden odd_frames
    .type odd_frames, %function
odd_frames:
    .cfi_startproc
    sub sp, sp, #48
    .cfi_def_cfa_offset 48
    stp x29, x30, [sp, #32]
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    add x29, sp, #32
    .cfi_def_cfa x29, 16
    bl return_address_in_register
    bl leaf_without_rules
    bl without_record
    .cfi_def_cfa sp, 48
    ldp x29, x30, [sp, #32]
    .cfi_restore x29
    .cfi_restore x30
    add sp, sp, #48
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size odd_frames, . - odd_frames

    .section .note.GNU-stack, "", %progbits
