/*
 * The runtime describes its frames with the UNWIND_INFO of Windows on every system. That covers
 * the prolog and the body; an epilog has a fixed form, and is recognised by its instructions.
 *
 * A method that replaced its first tier on the stack lists that tier's frame as part of its own
 * prolog, at offset 0, so the same steps lead to the real caller.
 */
#include "agent/unwind/managed_frame.h"

#include "agent/unwind/safe_read.h"
#include "lib/base/cursor.h"
#include "lib/base/macros.h"

#define WORD 8
#define REGISTER_RBP 5
#define FLAG_CHAINED 4
#define MAX_CHAIN 4
#define MAX_FRAME_SIZE (INT64_C(1) << 30)
#define PAGE UINT64_C(4096)
#define PAST_PROLOG UINT64_MAX

#define OPCODE_PUSH_RBP 0x55
#define OPCODE_POP 0x58
#define OPCODE_RET 0xc3
#define REX_B 0x41

enum unwind_operation {
    PUSH_REGISTER = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME_POINTER = 3,
    SAVE_REGISTER = 4,
    SAVE_REGISTER_FAR = 5,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    SET_FRAME_POINTER_LARGE = 11, /* the runtime's own addition */
};

/* Places in a frame, in bytes above the stack pointer that the prolog has reached. -1: none. */
struct frame {
    int64_t size; /* up to the return address */
    int64_t frame_pointer;
    int64_t saved_frame_pointer;
};

/* The number in the slots that follow an operation, in bytes. False for an unknown operation. */
static bool read_operand(struct cursor *codes, unsigned operation, unsigned info, int64_t *operand)
{
    switch (operation) {
    case PUSH_REGISTER:
        *operand = WORD;
        return true;
    case ALLOCATE_LARGE:
        *operand = info == 0 ? (int64_t)cursor_u16(codes) * WORD : cursor_u32(codes);
        return true;
    case ALLOCATE_SMALL:
        *operand = (int64_t)(info + 1) * WORD;
        return true;
    case SET_FRAME_POINTER:
        *operand = 0;
        return true;
    case SAVE_REGISTER:
    case SAVE_VECTOR:
        *operand = (int64_t)cursor_u16(codes) * WORD;
        return true;
    case SAVE_REGISTER_FAR:
    case SAVE_VECTOR_FAR:
        *operand = cursor_u32(codes);
        return true;
    case SET_FRAME_POINTER_LARGE:
        *operand = (int64_t)cursor_u32(codes) * 16;
        return true;
    default:
        return false;
    }
}

/* Undoes the steps of the prolog, last first, that have run by `offset`. */
static bool undo_prolog(struct frame *frame, struct cursor codes, unsigned frame_register,
                        uint64_t offset)
{
    while (codes.left > 0) {
        uint8_t done_at = cursor_u8(&codes);
        uint8_t code = cursor_u8(&codes);
        unsigned operation = code & 15U;
        unsigned info = code >> 4;
        int64_t operand;
        if (!read_operand(&codes, operation, info, &operand) || codes.failed)
            return false;
        if (done_at > offset)
            continue;
        if (operation == PUSH_REGISTER && info == REGISTER_RBP)
            frame->saved_frame_pointer = frame->size;
        if ((operation == SAVE_REGISTER || operation == SAVE_REGISTER_FAR) && info == REGISTER_RBP)
            frame->saved_frame_pointer = operand;
        if (operation <= ALLOCATE_SMALL)
            frame->size += operand;
        if (operation == SET_FRAME_POINTER || operation == SET_FRAME_POINTER_LARGE) {
            if ((frame_register & 15) != REGISTER_RBP)
                return false;
            int64_t in_header = (int64_t)(frame_register >> 4) * 16;
            frame->frame_pointer =
                frame->size + (operation == SET_FRAME_POINTER ? in_header : operand);
        }
    }
    return true;
}

/* A cold part has no prolog, and names the function whose frame it runs in. */
static bool read_frame(struct frame *frame, uint64_t base, struct runtime_function function,
                       uint64_t offset)
{
    *frame = (struct frame){.frame_pointer = -1, .saved_frame_pointer = -1};
    for (int links = 0; links < MAX_CHAIN; links++, offset = PAST_PROLOG) {
        uint64_t address = base + function.unwind_info;
        struct {
            uint8_t version_and_flags;
            uint8_t prolog_size;
            uint8_t slot_count;
            uint8_t frame_register;
        } header;
        uint8_t slots[2 * UINT8_MAX];
        if (!safe_read(address, &header, sizeof header) || (header.version_and_flags & 7) != 1)
            return false;
        address += sizeof header;
        size_t size = 2 * (size_t)header.slot_count;
        if ((size > 0 && !safe_read(address, slots, size)) ||
            !undo_prolog(frame, cursor_over(slots, size), header.frame_register, offset))
            return false;
        if (!(header.version_and_flags >> 3 & FLAG_CHAINED))
            return frame->size < MAX_FRAME_SIZE && frame->frame_pointer <= frame->size &&
                   frame->saved_frame_pointer < frame->size;
        if (!safe_read(address + ((size + 3) & ~(size_t)3), &function, sizeof function))
            return false;
    }
    return false;
}

/* Whether the code before `address` ends in a pop or in `add rsp, N`. */
static bool follows_teardown(uint64_t address)
{
    uint8_t before[7];
    if (!safe_read(address - sizeof before, before, sizeof before))
        return false;
    return (before[6] & 0xf8) == OPCODE_POP || memcmp(before + 3, "\x48\x83\xc4", 3) == 0 ||
           memcmp(before, "\x48\x81\xc4", 3) == 0;
}

/* Whether the instruction at `address`, which `code` is over, returns or is a tail call. */
static bool leaves(struct cursor code, uint64_t address, uint64_t begin, uint64_t end)
{
    uint8_t opcode = cursor_u8(&code);
    if (opcode == OPCODE_RET || (opcode == 0xf3 && cursor_u8(&code) == OPCODE_RET))
        return true;
    if (opcode == 0xff)
        return cursor_u8(&code) == 0x25;
    /* The JIT marks an indirect tail call with REX.W, which the jump of a switch lacks. */
    if ((opcode & 0xf8) == 0x48)
        return cursor_u8(&code) == 0xff && (cursor_u8(&code) & 0x38) == 0x20;
    if (opcode != 0xe9)
        return false;
    uint64_t target = address + 5 + (uint64_t)(int32_t)cursor_u32(&code);
    return !code.failed && (target <= begin || target >= end) && follows_teardown(address);
}

/* The body's rule holds until an epilog has moved the stack pointer. Then only pops are left. */
static bool epilog_rule(uint64_t address, uint64_t begin, uint64_t end, struct frame_rule *rule)
{
    uint8_t bytes[32];
    size_t size = MIN(sizeof bytes, end - address);
    if (!safe_read(address, bytes, size))
        return false;
    struct cursor code = cursor_over(bytes, size);
    int32_t popped = 0;
    int32_t saved_frame_pointer = -1;
    for (;; popped += WORD) {
        struct cursor next = code;
        uint8_t first = cursor_u8(&next);
        uint8_t opcode = first == REX_B ? cursor_u8(&next) : first;
        if ((opcode & 0xf8) != OPCODE_POP)
            break;
        if (first == OPCODE_POP + REGISTER_RBP)
            saved_frame_pointer = popped;
        code = next;
    }
    if (!leaves(code, address + (size - code.left), begin, end))
        return false;
    *rule = (struct frame_rule){.kind = RULE_SP, .cfa_offset = popped + WORD};
    if (saved_frame_pointer >= 0)
        rule->fp_offset = saved_frame_pointer - rule->cfa_offset;
    return true;
}

bool managed_frame_rule(uint64_t base, const struct runtime_function *function, uint64_t address,
                        bool interrupted, struct frame_rule *rule)
{
    uint64_t begin = base + function->begin;
    struct frame frame;
    if (!read_frame(&frame, base, *function, address - begin))
        return false;
    if (interrupted && frame.size > 0 && epilog_rule(address, begin, base + function->end, rule))
        return true;

    /* Only a method whose stack pointer moves in its body, as with stackalloc, declares one. */
    bool by_frame_pointer = frame.frame_pointer >= 0;
    int64_t cfa = frame.size + WORD;
    *rule = (struct frame_rule){
        .kind = by_frame_pointer ? RULE_FP : RULE_SP,
        .cfa_offset = (int32_t)(by_frame_pointer ? cfa - frame.frame_pointer : cfa),
        .fp_offset =
            frame.saved_frame_pointer >= 0 ? (int32_t)(frame.saved_frame_pointer - cfa) : 0,
    };
    return true;
}

struct frame_rule managed_frame_guess(uint64_t start, uint64_t address, bool interrupted)
{
    struct frame_rule rule = {.kind = RULE_FP, .cfa_offset = 2 * WORD, .fp_offset = -2 * WORD};
    if (!interrupted)
        return rule;
    if (address == start)
        return (struct frame_rule){.kind = RULE_SP, .cfa_offset = WORD};
    uint8_t first;
    if (address == start + 1 && safe_read(start, &first, 1) && first == OPCODE_PUSH_RBP)
        rule.kind = RULE_SP;
    else
        epilog_rule(address, 0, (address | (PAGE - 1)) + 1, &rule);
    return rule;
}
