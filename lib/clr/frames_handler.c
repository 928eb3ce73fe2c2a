/* A method that catches keeps `this` in its frame, where its prolog has put it. */
#include "lib/clr/awaits.h"

#include "lib/clr/code.h"

#define PROLOG_SIZE 256
#define MAX_FRAME 4096
#define CALLEES_STACK (256 * 1024)
#define INFO_CONTINUATION 8
#define STATE_RUNNING (-1)

/* Traits of code. */
#define HAS_SLOT 1
#define IS_REPLACEMENT 2 /* it took over a running frame, and the slot is somewhere in that */

#define X86_PUSH_RBP 0x55

/* The end of the first instruction that stores the first argument in the frame, or 0. */
static size_t find_store_x86(const uint8_t *code, size_t size, int32_t *slot)
{
    for (size_t i = 0; i + 7 <= size; i++) {
        if (code[i] != 0x48 || code[i + 1] != 0x89) /* mov [rbp + slot], rdi */
            continue;
        memcpy(slot, code + i + 3, sizeof *slot);
        if (code[i + 2] == 0xbd)
            return i + 7;
        *slot = code[i + 3] - 256;
        if (code[i + 2] == 0x7d)
            return i + 4;
    }
    return 0;
}

static size_t find_store_arm64(const uint8_t *code, size_t size, int32_t *slot)
{
    for (size_t i = 0; i + 4 <= size; i += 4) {
        uint32_t word;
        memcpy(&word, code + i, sizeof word);
        *slot = (int32_t)(word >> 10 & 0xfff) * 8;
        if ((word & 0xffc003ff) == 0xf90003a0) /* str x0, [fp, #slot] */
            return i + 4;
        *slot = (int32_t)(word << 11) >> 23;
        if ((word & 0xffe00fff) == 0xf80003a0) /* stur */
            return i + 4;
    }
    return 0;
}

/* Apart, so that only a first sight takes this much of the stack. */
__attribute__((noinline)) static struct clr_shape study_code(struct clr_scene *scene,
                                                             uint64_t address)
{
    struct clr clr = {scene->target, scene->clr->layout};
    struct clr_reader reader = {.target = scene->target};
    struct clr_code code = clr_code_find(&clr, address);
    struct clr_shape shape = {0};
    if (code.method == 0)
        return shape;
    uint32_t row;
    shape.type = clr_method_owner(&clr, &reader, code.method, &row);
    const struct clr_part *part = clr_part_of(scene, shape.type);
    if (part && row != 0 && (row == part->methods[0] || row == part->methods[1])) {
        shape.landmark = part->landmark;
        shape.role = part->role;
    }
    uint8_t prolog[PROLOG_SIZE];
    size_t size = MIN(code.size, sizeof prolog);
    clr_read(&reader, code.start, prolog, size);
    int32_t slot = 0;
    size_t end = scene->target->is_arm64 ? find_store_arm64(prolog, size, &slot)
                                         : find_store_x86(prolog, size, &slot);
    if (!scene->target->is_arm64 && size > 0 && prolog[0] != X86_PUSH_RBP)
        shape.traits = IS_REPLACEMENT;
    else if (end != 0 && address >= code.start + end && slot == (int16_t)slot)
        shape.traits = HAS_SLOT;
    shape.at[CLR_NEXT] = (uint16_t)slot;
    if (reader.failed)
        return (struct clr_shape){0};
    if (!code.freeable && !scene->is_unsure)
        clr_remember(scene, CLR_MEMO_ADDRESS, address, shape);
    return shape;
}

struct clr_shape clr_shape_of_code(struct clr_scene *scene, uint64_t address)
{
    struct clr_shape shape;
    return clr_recall(scene, CLR_MEMO_ADDRESS, address, &shape) ? shape
                                                                : study_code(scene, address);
}

/* In an epilog the frame pointer is the caller's again, and leads out of the frame. */
static uint64_t read_this(struct clr_scene *scene, const struct clr_frame *frame,
                          struct clr_shape code)
{
    uint64_t slot = frame->pointer + (uint64_t)(int16_t)code.at[CLR_NEXT];
    return code.traits == HAS_SLOT && slot >= frame->low && frame->pointer < frame->high
               ? clr_peek(scene, slot, sizeof slot)
               : 0;
}

/* The builder's task, which for `async void` follows a context, must lead back to the machine. */
static uint64_t box_of(struct clr_scene *scene, uint64_t machine, struct clr_shape fields)
{
    for (uint64_t within = 0; within <= sizeof machine && machine % sizeof machine == 0;
         within += sizeof machine) {
        uint64_t box = clr_slot(scene, machine + within, fields, CLR_SECOND);
        bool is_class = fields.traits & CLR_TRAIT_CLASS;
        struct clr_shape shape = is_class || machine - box <= INT16_MAX ? clr_shape_of(scene, box)
                                                                        : (struct clr_shape){0};
        if (shape.role != CLR_ROLE_BOX)
            continue;
        uint64_t held =
            is_class ? clr_slot(scene, box, shape, CLR_SECOND) : box + shape.at[CLR_SECOND];
        uint64_t type = is_class ? clr_peek(scene, machine, sizeof type) : shape.type;
        /* Once it has begun to wait, a pooled box can be in other hands. */
        bool is_own = !(shape.traits & CLR_TRAIT_POOLED) ||
                      (int32_t)clr_peek(scene, machine + fields.at[CLR_NEXT], 4) == STATE_RUNNING;
        return held == machine && is_own && clr_shape_of_machine(scene, type).type == fields.type
                   ? box
                   : 0;
    }
    return 0;
}

/* The right word is there for certain, so it is found unless a stale one leads elsewhere. */
static uint64_t search_box(struct clr_scene *scene, const struct clr_frame *frame,
                           struct clr_shape fields)
{
    uint64_t only = 0;
    if (frame->high - frame->pointer > MAX_FRAME)
        return 0;
    for (uint64_t at = frame->pointer; at < frame->high; at += sizeof at) {
        uint64_t box = box_of(scene, clr_peek(scene, at, sizeof at), fields);
        if (box != 0 && only != 0 && box != only)
            return 0;
        only |= box;
    }
    return only;
}

enum clr_finding clr_frame_box(struct clr_scene *scene, const struct clr_frame *frame,
                               uint64_t *box)
{
    struct clr_shape code = clr_shape_of_code(scene, frame->address);
    struct clr_shape fields = code.type ? clr_shape_of_machine(scene, code.type) : code;
    if (fields.role == CLR_ROLE_NONE)
        return CLR_ABSENT;
    uint64_t self = read_this(scene, frame, code);
    bool is_first_run = fields.traits & CLR_TRAIT_CLASS
                            ? self != 0 && clr_slot(scene, self, fields, CLR_SECOND) == 0
                            : self - frame->high < MAX_FRAME;
    if (is_first_run)
        return CLR_ABSENT;
    *box = code.traits == IS_REPLACEMENT ? search_box(scene, frame, fields)
                                         : box_of(scene, self, fields);
    return *box != 0 ? CLR_FOUND : CLR_UNREAD;
}

uint64_t clr_frame_task(struct clr_scene *scene, const struct clr_frame *frame)
{
    return read_this(scene, frame, clr_shape_of_code(scene, frame->address));
}

uint64_t clr_frame_request(struct clr_scene *scene, const struct clr_frame *frame)
{
    struct clr_shape code = clr_shape_of_code(scene, frame->address);
    uint64_t self = read_this(scene, frame, code);
    if (self == 0 || code.role == CLR_ROLE_REQUEST)
        return self;
    struct clr_shape fields = clr_shape_of_machine(scene, code.type);
    return fields.role == CLR_ROLE_SERVER ? clr_server_request(scene, self, fields) : 0;
}

/*
 * The frame has an AsyncDispatcherInfo, and keeps the address of the thread-static that points at
 * it. No other word outside the callees' stack points into the frame.
 */
bool clr_frame_continuation(struct clr_scene *scene, const struct clr_frame *frame,
                            uint64_t *continuation)
{
    uint64_t only = 0;
    for (uint64_t at = frame->low; at < MIN(frame->high, frame->low + MAX_FRAME); at += sizeof at) {
        uint64_t word = clr_peek(scene, at, sizeof word);
        uint64_t info = frame->high - word > CALLEES_STACK && word % sizeof word == 0
                            ? clr_peek(scene, word, sizeof info)
                            : 0;
        if (info < frame->low || info >= frame->high)
            continue;
        if (only != 0 && info != only)
            return false;
        only = info;
    }
    *continuation = clr_peek(scene, only + INFO_CONTINUATION, sizeof only);
    return only != 0;
}
