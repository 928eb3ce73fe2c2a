/* Registers, frame layouts and one step from a frame to its caller. All is async-signal-safe. */
#pragma once

#include <stddef.h>
#include <string.h>
#include <ucontext.h>

#include "agent/unwind/rule.h"
#include "agent/unwind/stack_view.h"

enum {
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    RED_ZONE = 0,
    FRAME_RECORD = 16, /* at a frame pointer: the caller's, then the return address */
    SIGNAL_REGISTERS = offsetof(ucontext_t, uc_mcontext.regs),
};

/*
 * In the order of a signal's context, and of DWARF. Above an interrupted frame only the stack
 * pointer and the frame pointer are followed.
 */
struct registers {
    uint64_t value[REGISTER_COUNT];
    bool interrupted; /* the program counter is no return address */
    bool sp_too_low;  /* a frame record may lie anywhere in its frame, and only that was followed */
};

enum step_kind {
    STEP_UNKNOWN,
    STEP_CALLER,
    STEP_SIGNAL, /* the stack pointer is at a signal's information, and its context follows */
    STEP_FAULT,  /* not on this architecture, where the runtime's made-up call is an ordinary one */
    STEP_ROOT,
    STEP_DEAD_END, /* the caller cannot be found */
};

enum {
    STEP_OFFSET_LIMIT = 1 << 25,
    STEP_SLOT_LIMIT = 1 << 9,
    STEP_KEPT = -STEP_SLOT_LIMIT,
};

/* A frame's rule in one word, so that it is published and withdrawn at once. */
struct step {
    uint64_t kind : 3;            /* enum step_kind */
    uint64_t hidden : 1;          /* the frame is the profiler's own */
    uint64_t base : 5;            /* CFA = this register + offset */
    uint64_t slots_from_base : 1; /* slots count words from that register, not from the CFA */
    uint64_t has_record : 1;      /* the frame pointer points at fp_slot */
    uint64_t cfa_too_low : 1;
    uint64_t return_register : 6; /* where return_slot is STEP_KEPT */
    int64_t return_slot : 10;
    int64_t fp_slot : 10;
    int64_t offset : 26;
};
_Static_assert(sizeof(struct step) == sizeof(uint64_t), "a step is one word");

static inline bool step_slot_fits(int64_t place, int64_t shift)
{
    return place == 0 || (place % 8 == 0 && (place + shift) / 8 > STEP_KEPT &&
                          (place + shift) / 8 < STEP_SLOT_LIMIT);
}

/* Bit-fields have no conversion that the compiler can prove, so each is checked here instead. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
/* The places are in bytes from the CFA, or 0 for what is still in its register. */
static inline struct step step_to_caller(unsigned base, int64_t offset, int64_t fp_place,
                                         int64_t return_place)
{
    /* GCC puts the frame record at the bottom of a large frame, and clang at the top. */
    int64_t shift = step_slot_fits(fp_place, 0) && step_slot_fits(return_place, 0) ? 0 : offset;
    if (offset < 0 || offset >= STEP_OFFSET_LIMIT || offset % 8 != 0 || base > REGISTER_SP ||
        !step_slot_fits(fp_place, shift) || !step_slot_fits(return_place, shift))
        return (struct step){.kind = STEP_DEAD_END};
    return (struct step){.kind = STEP_CALLER,
                         .base = base,
                         .slots_from_base = shift != 0,
                         .return_register = REGISTER_LINK,
                         .return_slot = return_place ? (return_place + shift) / 8 : STEP_KEPT,
                         .fp_slot = fp_place ? (fp_place + shift) / 8 : STEP_KEPT,
                         .offset = offset};
}
#pragma GCC diagnostic pop

static inline struct step step_from_rule(const struct frame_rule *rule)
{
    if (rule->kind == RULE_CHAIN) {
        struct step step = step_to_caller(REGISTER_FP, FRAME_RECORD, -FRAME_RECORD, -8);
        step.cfa_too_low = true;
        return step;
    }
    if (rule->kind != RULE_SP && rule->kind != RULE_FP)
        return (struct step){.kind = rule->kind == RULE_ROOT ? STEP_ROOT : STEP_DEAD_END};
    return step_to_caller(rule->kind == RULE_SP ? REGISTER_SP : REGISTER_FP, rule->cfa_offset,
                          rule->fp_offset, rule->return_offset);
}

/* Without a call, which a host or a sanitizer could interpose. */
static inline void stack_copy(void *to, uintptr_t from, size_t size)
{
    uint64_t low, high;
    __asm__ volatile("   b 1f\n"
                     "0: ldp %3, %4, [%1], #16\n"
                     "   stp %3, %4, [%0], #16\n"
                     "1: subs %2, %2, #16\n"
                     "   b.hs 0b\n"
                     "   adds %2, %2, #16\n"
                     "   b.eq 3f\n"
                     "2: ldrb %w3, [%1], #1\n"
                     "   strb %w3, [%0], #1\n"
                     "   subs %2, %2, #1\n"
                     "   b.ne 2b\n"
                     "3:"
                     : "+r"(to), "+r"(from), "+r"(size), "=&r"(low), "=&r"(high)
                     :
                     : "memory", "cc");
}

/* xpaclri, which a processor without pointer authentication takes for a nop. */
static inline uint64_t without_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* A register in the context that the kernel stored at `context`. */
static inline uint64_t context_register(uintptr_t context, unsigned index)
{
    return stack_word(context + SIGNAL_REGISTERS + index * sizeof(uint64_t));
}

static inline void registers_init(struct registers *registers, const ucontext_t *context)
{
    stack_copy(registers->value, (uintptr_t)context + SIGNAL_REGISTERS, sizeof registers->value);
    registers->interrupted = true;
    registers->sp_too_low = false;
}

/* An address inside the instruction that the frame is running. */
static inline uint64_t registers_address(const struct registers *registers)
{
    return registers->value[REGISTER_PC] - !registers->interrupted;
}

/* Whether that context's signal may be a stack overflow, which leaves the pointer in a guard. */
static inline bool context_overflowed(uintptr_t context)
{
    const uint64_t reach = 1 << 20;
    uint64_t fault = stack_word(context + offsetof(ucontext_t, uc_mcontext.fault_address));
    return fault - context_register(context, REGISTER_SP) + reach < 2 * reach;
}

static inline bool step_over_signal(struct registers *registers, struct stack_view *stack)
{
    const uintptr_t information_size = 128;
    uintptr_t saved = registers->value[REGISTER_SP] + information_size + SIGNAL_REGISTERS;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack_view_read(stack, saved + i * sizeof(uint64_t), &registers->value[i]))
            return false;
    registers->interrupted = true;
    return !registers->sp_too_low;
}

static inline bool step_needs_frame_pointer(struct step step)
{
    return step.kind == STEP_CALLER && step.base == REGISTER_FP;
}

static inline uint64_t step_slots(struct step step, uint64_t cfa)
{
    return step.slots_from_base ? cfa - (uint64_t)step.offset : cfa;
}

static inline bool step_find_cfa(struct step step, const struct registers *registers, uint64_t *cfa)
{
    *cfa = registers->value[step.base] + (uint64_t)step.offset;
    if (step.base != REGISTER_SP)
        return step.base == REGISTER_FP || registers->interrupted;
    if (!registers->sp_too_low)
        return true;
    *cfa =
        registers->value[REGISTER_FP] - step_slots(step, 0) - (uint64_t)(int64_t)step.fp_slot * 8;
    return step.has_record;
}

/* For STEP_CALLER. After a failure the registers mean nothing. */
static inline bool step_over_call(struct step step, struct registers *registers,
                                  struct stack_view *stack)
{
    uint64_t *value = registers->value;
    uint64_t cfa;
    if (!step_find_cfa(step, registers, &cfa) || cfa < value[REGISTER_SP])
        return false;
    uint64_t slots = step_slots(step, cfa);
    uint64_t pc = value[step.return_register];
    if (step.return_slot == STEP_KEPT
            ? !registers->interrupted
            : cfa == value[REGISTER_SP] ||
                  !stack_view_read(stack, slots + (uint64_t)(int64_t)step.return_slot * 8, &pc))
        return false;
    value[REGISTER_PC] = without_signature(pc);
    value[REGISTER_SP] = cfa;
    registers->interrupted = false;
    registers->sp_too_low = step.cfa_too_low;
    return step.fp_slot == STEP_KEPT ||
           stack_view_read(stack, slots + (uint64_t)(int64_t)step.fp_slot * 8, &value[REGISTER_FP]);
}

static inline bool step_over_fault(struct step step, struct registers *registers,
                                   struct stack_view *stack)
{
    (void)step, (void)registers, (void)stack;
    return false;
}

/* What the commonest steps need of struct registers, small enough to stay in real ones. */
struct plain_frame {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    bool sp_too_low;
};

static inline struct plain_frame plain_frame_of(const struct registers *registers)
{
    const uint64_t *value = registers->value;
    return (struct plain_frame){value[REGISTER_PC], value[REGISTER_SP], value[REGISTER_FP],
                                registers->sp_too_low};
}

static inline void plain_frame_store(struct plain_frame frame, struct registers *registers)
{
    registers->value[REGISTER_PC] = frame.pc;
    registers->value[REGISTER_SP] = frame.sp;
    registers->value[REGISTER_FP] = frame.fp;
    registers->sp_too_low = frame.sp_too_low;
}

/*
 * As step_over_call for a frame with a record, on a stack that is in place from the frame's stack
 * pointer up to `high`. False, with nothing changed, for any other kind of step.
 */
static inline bool plain_frame_step(struct plain_frame *frame, struct step step, uintptr_t high)
{
    bool by_sp = step.base == REGISTER_SP && !frame->sp_too_low;
    if (step.kind != STEP_CALLER || step.hidden || step.fp_slot == STEP_KEPT ||
        step.return_slot != step.fp_slot + 1 || (!by_sp && step.base != REGISTER_FP))
        return false;
    uint64_t cfa = (by_sp ? frame->sp : frame->fp) + (uint64_t)step.offset;
    uint64_t record = step_slots(step, cfa) + (uint64_t)(int64_t)step.fp_slot * 8;
    if (cfa <= frame->sp || record < frame->sp || record > high - FRAME_RECORD)
        return false;
    *frame = (struct plain_frame){without_signature(stack_word(record + 8)), cfa,
                                  stack_word(record), step.cfa_too_low};
    return true;
}
