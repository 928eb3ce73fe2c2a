/* Single steps with the trap flag, told apart by their effect on the stack. */
#pragma once

enum {
    TRAP_FLAG = 0x100,
    LONGEST_INSTRUCTION = 15,
};

/* In a function that makes calls, and so keeps nothing in the red zone. */
__attribute__((always_inline)) static inline void start_stepping(void)
{
    __asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory", "cc");
}

__attribute__((no_sanitize("address"))) static inline struct position
begin_step(ucontext_t *context)
{
    uintptr_t sp = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    return (struct position){(uintptr_t)context->uc_mcontext.gregs[REG_RIP], sp,
                             *(const uintptr_t *)sp};
}

static inline void end_step(ucontext_t *context, bool go_on)
{
    if (!go_on)
        context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

/* It pushed the address that follows it, and went elsewhere. */
static inline bool was_call(struct position last, struct position now)
{
    if (now.sp != last.sp - 8)
        return false;
    uintptr_t pushed = now.return_address;
    return pushed - last.pc - 1 < LONGEST_INSTRUCTION && pushed != now.pc &&
           now.pc - last.pc > pushed - last.pc;
}

static inline bool was_return(struct position last, struct position now)
{
    const uint8_t *code = (const uint8_t *)last.pc;
    return now.sp == last.sp + 8 && (code[0] == 0xc3 || (code[0] == 0xf3 && code[1] == 0xc3));
}

/* mov $SYS_rt_sigreturn, %rax; syscall */
static inline bool is_signal_return(uintptr_t pc)
{
    return memcmp((const void *)pc, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9) == 0;
}
