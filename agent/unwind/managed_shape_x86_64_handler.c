#include "agent/unwind/managed_shape_x86_64.h"

#include "agent/unwind/step_x86_64.h"
#include "lib/base/handler.h"
#include "lib/base/macros.h"

#define WORD 8
#define REGISTER_RBP 5
#define MAX_FRAME_SIZE (INT64_C(1) << 30)
#define PAGE UINT64_C(4096)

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

HANDLER_CODE bool shape_undo_prolog(struct prolog_frame *frame, struct cursor codes,
                                    unsigned frame_register, uint64_t offset)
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

HANDLER_CODE bool shape_body_rule(const struct prolog_frame *frame, struct frame_rule *rule)
{
    if (frame->size >= MAX_FRAME_SIZE || frame->frame_pointer > frame->size ||
        frame->saved_frame_pointer >= frame->size)
        return false;
    /* Only a method whose stack pointer moves in its body, as with stackalloc, declares one. */
    bool by_frame_pointer = frame->frame_pointer >= 0;
    int64_t cfa = frame->size + WORD;
    *rule = (struct frame_rule){
        .kind = by_frame_pointer ? RULE_FP : RULE_SP,
        .cfa_offset = (int32_t)(by_frame_pointer ? cfa - frame->frame_pointer : cfa),
        .fp_offset =
            frame->saved_frame_pointer >= 0 ? (int32_t)(frame->saved_frame_pointer - cfa) : 0,
    };
    return true;
}

/* Whether the code before an instruction ends in a pop or in `add rsp, N`. NULL: it is a pop. */
static bool follows_teardown(const uint8_t *before)
{
    return !before || (before[6] & 0xf8) == OPCODE_POP ||
           (before[3] == 0x48 && before[4] == 0x83 && before[5] == 0xc4) ||
           (before[0] == 0x48 && before[1] == 0x81 && before[2] == 0xc4);
}

/* Whether the instruction at `address`, which `code` is over, returns or is a tail call. */
static bool leaves(struct cursor code, uint64_t address, const uint8_t *before, uint64_t begin,
                   uint64_t end)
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
    return !code.failed && (target <= begin || target >= end) && follows_teardown(before);
}

/* The body's rule holds until an epilog has moved the stack pointer. Then only pops are left. */
HANDLER_CODE bool shape_epilog_rule(const struct code_window *window, uint64_t begin, uint64_t end,
                                    struct frame_rule *rule)
{
    struct cursor code = cursor_over(window->after, window->after_size);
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
    if (!leaves(code, window->address + (window->after_size - code.left),
                popped ? NULL : window->before, begin, end))
        return false;
    *rule = (struct frame_rule){.kind = RULE_SP, .cfa_offset = popped + WORD};
    if (saved_frame_pointer >= 0)
        rule->fp_offset = saved_frame_pointer - rule->cfa_offset;
    return true;
}

HANDLER_CODE bool shape_rule(const struct function_shape *shape, uint64_t address, bool interrupted,
                             struct frame_rule *rule)
{
    uint64_t end = shape->start + shape->size;
    struct prolog_frame frame = PROLOG_FRAME_EMPTY;
    if (address >= end ||
        !shape_undo_prolog(&frame, cursor_over(shape->slots, 2 * (size_t)shape->slot_count),
                           shape->frame_register, address - shape->start) ||
        !shape_body_rule(&frame, rule))
        return false;
    if (!interrupted || frame.size == 0)
        return true;

    /* The page that a thread is running on is the only one that is sure to be there. */
    struct code_window window = {.address = address};
    window.after_size = MIN(sizeof window.after, end - address);
    if (address % PAGE < sizeof window.before || address % PAGE + window.after_size > PAGE)
        return false;
    stack_copy(window.before, address - sizeof window.before, sizeof window.before);
    stack_copy(window.after, address, window.after_size);
    shape_epilog_rule(&window, shape->start, end, rule);
    return true;
}
