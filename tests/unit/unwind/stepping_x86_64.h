/* Single steps with the trap flag, told apart by their effect on the stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum {
    TRAP_FLAG = 0x100,
    LONGEST_INSTRUCTION = 15,
};

struct instruction {
    uintptr_t pc;
    uintptr_t sp;
};

/* In a function that makes calls, and so keeps nothing in the red zone. */
__attribute__((always_inline)) static inline void start_stepping(void)
{
    __asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory", "cc");
}

static inline void stop_stepping(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static inline struct instruction instruction_at(const ucontext_t *context)
{
    return (struct instruction){(uintptr_t)context->uc_mcontext.gregs[REG_RIP],
                                (uintptr_t)context->uc_mcontext.gregs[REG_RSP]};
}

/* It pushed the address that follows it, and went elsewhere. */
__attribute__((no_sanitize("address"))) static inline bool was_call(struct instruction last,
                                                                    struct instruction now)
{
    if (now.sp != last.sp - 8)
        return false;
    uintptr_t pushed = *(const uintptr_t *)now.sp;
    return pushed - last.pc - 1 < LONGEST_INSTRUCTION && pushed != now.pc &&
           now.pc - last.pc > pushed - last.pc;
}

static inline bool was_return(struct instruction last, struct instruction now)
{
    const uint8_t *code = (const uint8_t *)last.pc;
    return now.sp == last.sp + 8 && (code[0] == 0xc3 || (code[0] == 0xf3 && code[1] == 0xc3));
}

/* mov $SYS_rt_sigreturn, %rax; syscall */
static inline bool is_signal_return(uintptr_t pc)
{
    return memcmp((const void *)pc, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9) == 0;
}
