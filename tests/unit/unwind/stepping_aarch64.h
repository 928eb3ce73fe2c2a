/* A program has no trap flag here, so breakpoints are put wherever an instruction may lead. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#define BREAKPOINT 0xd4200000 /* brk #0 */
#define FIRST_BREAKPOINT 0xd4200020

static struct breakpoint {
    uint32_t *place;
    uint32_t was;
} breakpoints[2];

__attribute__((always_inline)) static inline void start_stepping(void)
{
    __asm__ volatile("brk #1" : : : "memory");
}

/* With no call, which might meet a breakpoint. */
static inline void patch(uint32_t *place, uint32_t word)
{
    *place = word;
    __asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" : : "r"(place) : "memory");
}

static inline struct position begin_step(ucontext_t *context)
{
    for (int i = 2; i-- > 0; breakpoints[i].place = NULL)
        if (breakpoints[i].place)
            patch(breakpoints[i].place, breakpoints[i].was);
    mcontext_t *registers = &context->uc_mcontext;
    if (*(const uint32_t *)registers->pc == FIRST_BREAKPOINT)
        registers->pc += 4;
    return (struct position){registers->pc, registers->sp, registers->regs[30]};
}

static inline uintptr_t target_of(const mcontext_t *registers)
{
    uint32_t word = *(const uint32_t *)registers->pc;
    if ((word & 0xfe000000) == 0xd6000000) /* br, blr, ret */
        return registers->regs[word >> 5 & 31] & ((UINT64_C(1) << 48) - 1);
    int32_t words = (word & 0x7c000000) == 0x14000000   ? (int32_t)(word << 6) >> 6
                    : (word & 0x7e000000) == 0x36000000 ? (int32_t)(word << 13) >> 18
                    : (word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54
                        ? (int32_t)(word << 8) >> 13
                        : 1;
    return registers->pc + (uint64_t)(INT64_C(4) * words);
}

static inline void end_step(ucontext_t *context, bool go_on)
{
    uintptr_t next[2] = {context->uc_mcontext.pc + 4, target_of(&context->uc_mcontext)};
    for (int i = 0; go_on && i < 2; i++)
        mprotect((void *)(next[i] & -(uintptr_t)getpagesize()), 1,
                 PROT_READ | PROT_WRITE | PROT_EXEC);
    for (int i = 0; go_on && i < 2; i++) {
        breakpoints[i] = (struct breakpoint){(uint32_t *)next[i], *(uint32_t *)next[i]};
        patch(breakpoints[i].place, BREAKPOINT);
    }
}

static inline bool was_call(struct position last, struct position now)
{
    uint32_t word = last.pc ? *(const uint32_t *)last.pc : 0;
    return (word >> 26 == 0x25 || word >> 10 == 0xd63f0000 >> 10) &&
           now.return_address == last.pc + 4;
}

static inline bool was_return(struct position last, struct position now)
{
    (void)now;
    return *(const uint32_t *)last.pc >> 12 == 0xd65f0;
}

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static inline bool is_signal_return(uintptr_t pc)
{
    return memcmp((const void *)pc, "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8) == 0;
}
