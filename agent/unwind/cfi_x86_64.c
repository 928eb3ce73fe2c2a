#include "agent/unwind/cfi_probe.h"

/* By DWARF's numbers. */
static const uint8_t register_of[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

int cfi_register_of(int number)
{
    return (size_t)number < COUNT_OF(register_of) ? register_of[number] : NO_TOKEN;
}

bool cfi_read(const struct probe *probe, uint64_t offset, uint64_t *word)
{
    return image_read(probe->image, offset, word, sizeof *word);
}

struct step cfi_describe(const struct probe *probe, unw_cursor_t *cursor, bool ended)
{
    /* The outermost frame says that its return address, or its frame pointer, is undefined. */
    if (ended)
        return (struct step){.kind = STEP_ROOT};
    const struct step dead_end = {.kind = STEP_DEAD_END};
    struct value cfa = probe_caller_register(probe, cursor, UNW_X86_64_RSP);
    struct value pc = probe_caller_register(probe, cursor, UNW_X86_64_RIP);
    struct value fp = probe_caller_register(probe, cursor, UNW_X86_64_RBP);
    struct value bx = probe_caller_register(probe, cursor, UNW_X86_64_RBX);
    int64_t slot;
    if (probe_find_slot(probe, pc, (struct value){REG_RSP, SIGNAL_REGISTERS}, &slot) &&
        slot == REG_RIP && !is_register(cfa))
        return (struct step){.kind = STEP_SIGNAL};
    struct value base = is_register(cfa) ? cfa : probe_source_of(probe, cfa);
    if (!is_register(base) || (!is_register(cfa) && cfa.offset != 0 && cfa.offset != 8))
        return dead_end;
    slot = -1;
    if (!is_register(pc) && !probe_find_slot(probe, pc, cfa, &slot))
        return dead_end;
    bool is_fault = slot < -RED_ZONE / 8;
    if (slot != -1 && !is_fault)
        return dead_end;

    struct value slots = cfa;
    int64_t fp_slot = STEP_FP_KEPT;
    bool from_fp = fp.token != REG_RBP && !probe_find_slot(probe, fp, slots, &fp_slot);
    if (from_fp) {
        slots = (struct value){.token = REG_RBP};
        if (!probe_find_slot(probe, fp, slots, &fp_slot))
            return dead_end;
    }
    int64_t bx_slot = bx.token == REG_RBX ? STEP_BX_KEPT : STEP_BX_LOST;
    probe_find_slot(probe, bx, slots, &bx_slot);

    struct step step =
        step_to_caller((unsigned)base.token, base.offset, fp_slot, is_fault ? slot : bx_slot);
    if (is_fault && step.kind == STEP_CALLER)
        step.kind = STEP_FAULT;
    step.slots_from_fp = from_fp;
    if (!is_register(cfa))
        step.load = cfa.offset == 0 ? LOAD_CFA : LOAD_SP;
    if (is_register(pc))
        step.return_register = (unsigned)(pc.token + 1) & 31;
    return step;
}
