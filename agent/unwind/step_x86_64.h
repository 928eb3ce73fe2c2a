/* Registers, frame layouts and one step from a frame to its caller. All is async-signal-safe. */
#pragma once

#include <stddef.h>
#include <string.h>
#include <ucontext.h>

#include "agent/unwind/rule.h"
#include "agent/unwind/stack_view.h"

enum {
    REGISTER_SP = REG_RSP,
    REGISTER_FP = REG_RBP,
    REGISTER_PC = REG_RIP,
    REGISTER_COUNT = REG_RIP + 1,
    RED_ZONE = 128,    /* below the stack pointer, and kept from signal handlers */
    FRAME_RECORD = 16, /* at a frame pointer: the caller's, then the return address */
    SIGNAL_REGISTERS = offsetof(ucontext_t, uc_mcontext.gregs),
};

/*
 * In the order of a signal's context. Above an interrupted frame only the stack pointer, the frame
 * pointer and rbx are followed: the dynamic loader's lazy binding keeps its CFA in rbx.
 */
struct registers {
    uint64_t value[REGISTER_COUNT];
    bool interrupted; /* the program counter is no return address */
};

enum step_kind {
    STEP_UNKNOWN,
    STEP_CALLER,
    STEP_SIGNAL, /* the stack pointer is at a signal's context */
    STEP_FAULT,  /* a made-up call from a faulting instruction, whose address is in bx_slot */
    STEP_ROOT,
    STEP_DEAD_END, /* the caller cannot be found */
};

enum step_load {
    LOAD_NOTHING,
    LOAD_CFA, /* the CFA is stored at base + offset, as in a realigned frame */
    LOAD_SP,  /* the stack pointer of the function's entry is stored there */
};

enum {
    STEP_OFFSET_LIMIT = 1 << 25,
    STEP_FP_SLOT_LIMIT = 1 << 13,
    STEP_FP_KEPT = -STEP_FP_SLOT_LIMIT,
    STEP_BX_SLOT_LIMIT = 127,
    STEP_BX_KEPT = -127,
    STEP_BX_LOST = -128,
};

/* A frame's rule in one word, so that it is published and withdrawn at once. */
struct step {
    uint64_t kind : 3;            /* enum step_kind */
    uint64_t hidden : 1;          /* the frame is the profiler's own */
    uint64_t base : 4;            /* CFA = this register + offset */
    uint64_t load : 2;            /* enum step_load */
    uint64_t slots_from_fp : 1;   /* slots count words from the frame pointer, not from the CFA */
    uint64_t return_register : 5; /* plus one; 0: the return address is below the CFA */
    int64_t bx_slot : 8;
    int64_t fp_slot : 14;
    int64_t offset : 26;
};
_Static_assert(sizeof(struct step) == sizeof(uint64_t), "a step is one word");

/* Bit-fields have no conversion that the compiler can prove, so each is checked here instead. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
static inline struct step step_to_caller(unsigned base, int64_t offset, int64_t fp_slot,
                                         int64_t bx_slot)
{
    if (offset < -STEP_OFFSET_LIMIT || offset >= STEP_OFFSET_LIMIT || fp_slot < STEP_FP_KEPT ||
        fp_slot >= STEP_FP_SLOT_LIMIT || base >= REGISTER_PC)
        return (struct step){.kind = STEP_DEAD_END};
    if (bx_slot < STEP_BX_LOST || bx_slot > STEP_BX_SLOT_LIMIT)
        bx_slot = STEP_BX_LOST;
    return (struct step){.kind = STEP_CALLER,
                         .base = base,
                         .offset = offset,
                         .fp_slot = fp_slot,
                         .bx_slot = bx_slot};
}
#pragma GCC diagnostic pop

static inline struct step step_from_rule(const struct frame_rule *rule)
{
    if (rule->kind != RULE_SP && rule->kind != RULE_FP)
        return (struct step){.kind = rule->kind == RULE_ROOT ? STEP_ROOT : STEP_DEAD_END};
    return step_to_caller(rule->kind == RULE_SP ? REGISTER_SP : REGISTER_FP, rule->cfa_offset,
                          rule->fp_offset ? rule->fp_offset / 8 : STEP_FP_KEPT, STEP_BX_LOST);
}

/* Without a call, which a host or a sanitizer could interpose. */
static inline void stack_copy(void *to, uintptr_t from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void registers_init(struct registers *registers, const ucontext_t *context)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = (uint64_t)context->uc_mcontext.gregs[i];
    registers->interrupted = true;
}

/* An address inside the instruction that the frame is running. */
static inline uint64_t registers_address(const struct registers *registers)
{
    return registers->value[REGISTER_PC] - !registers->interrupted;
}

/* A register in the context that the kernel stored at `context`. */
static inline uint64_t context_register(uintptr_t context, unsigned index)
{
    return stack_word(context + SIGNAL_REGISTERS + index * sizeof(greg_t));
}

/* Whether that context's signal may be a stack overflow, which leaves the pointer in a guard. */
static inline bool context_overflowed(uintptr_t context)
{
    const uint64_t page_fault = 14;
    const uint64_t reach = 1 << 20;
    uint64_t distance = context_register(context, REG_CR2) - context_register(context, REG_RSP);
    return context_register(context, REG_TRAPNO) == page_fault && distance + reach < 2 * reach;
}

static inline bool step_over_signal(struct registers *registers, struct stack_view *stack)
{
    uintptr_t saved = registers->value[REGISTER_SP] + SIGNAL_REGISTERS;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack_view_read(stack, saved + i * sizeof(greg_t), &registers->value[i]))
            return false;
    registers->interrupted = true;
    return true;
}

static inline bool step_needs_frame_pointer(struct step step)
{
    return (step.kind == STEP_CALLER || step.kind == STEP_FAULT) && step.base == REGISTER_FP;
}

static inline bool step_find_cfa(struct step step, const struct registers *registers,
                                 struct stack_view *stack, uint64_t *cfa)
{
    if (!registers->interrupted && step.base != REG_RSP && step.base != REG_RBP &&
        step.base != REG_RBX)
        return false;
    *cfa = registers->value[step.base] + (uint64_t)(int64_t)step.offset;
    if (__builtin_expect(step.load == LOAD_NOTHING, 1))
        return true;
    if (!stack_view_read(stack, *cfa, cfa))
        return false;
    *cfa += step.load == LOAD_SP ? 8 : 0;
    return true;
}

/* For STEP_CALLER. After a failure the registers mean nothing. */
static inline bool step_over_call(struct step step, struct registers *registers,
                                  struct stack_view *stack)
{
    uint64_t *value = registers->value;
    uint64_t sp = value[REG_RSP];
    uint64_t cfa;
    if (!step_find_cfa(step, registers, stack, &cfa))
        return false;
    if (__builtin_expect(step.return_register != 0, 0)) {
        if (!registers->interrupted || cfa < sp)
            return false;
        value[REG_RIP] = value[step.return_register - 1];
    } else if (cfa <= sp || !stack_view_read(stack, cfa - 8, &value[REG_RIP])) {
        return false;
    }
    value[REG_RSP] = cfa;
    registers->interrupted = false;

    uint64_t slots = step.slots_from_fp ? value[REG_RBP] : cfa;
    /* GCC's rules for a realigned frame still count from rbp after the epilog has restored it. */
    if (step.slots_from_fp && (slots < sp || slots >= cfa))
        return true;
    /* A slot that cannot be read below the stack pointer was popped into its register. */
    if (step.bx_slot != STEP_BX_KEPT) {
        uintptr_t slot = slots + (uint64_t)(int64_t)step.bx_slot * 8;
        if (step.bx_slot == STEP_BX_LOST ||
            (!stack_view_read(stack, slot, &value[REG_RBX]) && slot >= sp))
            value[REG_RBX] = 0;
    }
    if (step.fp_slot == STEP_FP_KEPT)
        return true;
    uintptr_t slot = slots + (uint64_t)(int64_t)step.fp_slot * 8;
    return stack_view_read(stack, slot, &value[REG_RBP]) || slot < sp;
}

/* The .NET runtime handles a fault on the thread's own stack, below the red zone. */
static inline bool step_over_fault(struct step step, struct registers *registers,
                                   struct stack_view *stack)
{
    if (!step_over_call(step, registers, stack))
        return false;
    registers->value[REG_RIP] = registers->value[REG_RBX];
    for (size_t i = 0; i < REG_RIP; i++)
        if (i != REG_RSP && i != REG_RBP)
            registers->value[i] = 0;
    registers->interrupted = true;
    return true;
}

/* A step's word, for comparing, with the slot of rbx and the fields not asked for cleared. */
static inline uint64_t step_shape(struct step step, bool with_offset, bool with_fp_slot)
{
    union {
        struct step step;
        uint64_t word;
    } all = {step}, mask = {.word = UINT64_MAX};
    mask.step.bx_slot = 0;
    mask.step.offset = with_offset ? -1 : 0;
    mask.step.fp_slot = with_fp_slot ? -1 : 0;
    return all.word & mask.word;
}

/* What the commonest steps need of struct registers, small enough to stay in real ones. */
struct plain_frame {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    uint64_t bx;
};

static inline struct plain_frame plain_frame_of(const struct registers *registers)
{
    const uint64_t *value = registers->value;
    return (struct plain_frame){value[REG_RIP], value[REG_RSP], value[REG_RBP], value[REG_RBX]};
}

static inline void plain_frame_store(struct plain_frame frame, struct registers *registers)
{
    registers->value[REG_RIP] = frame.pc;
    registers->value[REG_RSP] = frame.sp;
    registers->value[REG_RBP] = frame.fp;
    registers->value[REG_RBX] = frame.bx;
}

/*
 * As step_over_call, on a stack that is in place from the frame's stack pointer up to `high`.
 * False, with nothing changed, for any other kind of step. The step of a frame with a frame pointer
 * only decides a branch, so the processor runs ahead and waits for many frames' rules at once.
 */
static inline bool plain_frame_step(struct plain_frame *frame, struct step step, uintptr_t high)
{
    const struct step framed = step_to_caller(REG_RBP, FRAME_RECORD, -2, 0);
    const struct step frameless = step_to_caller(REG_RSP, 0, 0, 0);
    uint64_t sp = frame->sp;
    uint64_t cfa;
    if (step_shape(step, true, true) == step_shape(framed, true, true)) {
        if (frame->fp < sp || frame->fp > high - FRAME_RECORD)
            return false;
        cfa = frame->fp + FRAME_RECORD;
        frame->fp = stack_word(frame->fp);
    } else if (step_shape(step, false, false) == step_shape(frameless, false, false)) {
        cfa = sp + (uint64_t)(int64_t)step.offset;
        uint64_t slot = cfa + (uint64_t)(int64_t)step.fp_slot * 8;
        bool saved = step.fp_slot != STEP_FP_KEPT;
        if (cfa < sp + 8 || cfa > high || (saved && (slot < sp || slot > high - 8)))
            return false;
        if (saved)
            frame->fp = stack_word(slot);
    } else {
        return false;
    }
    if (step.bx_slot != STEP_BX_KEPT) {
        uint64_t slot = cfa + (uint64_t)(int64_t)step.bx_slot * 8;
        bool saved = step.bx_slot != STEP_BX_LOST && slot >= sp && slot <= high - 8;
        frame->bx = saved ? stack_word(slot) : 0;
    }
    frame->pc = stack_word(cfa - 8);
    frame->sp = cfa;
    return true;
}
