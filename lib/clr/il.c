/* The encodings are those of ECMA-335, partition II, chapter 25.4, and partition III. */
#include "lib/clr/il.h"

#include "lib/clr/image.h"
#include "lib/clr/method.h"
#include "lib/clr/type.h"

#define TINY_HEADER 2
#define FAT_HEADER 3

enum opcode {
    CALL = 0x28,
    CALL_POINTER = 0x29,
    SWITCH = 0x45,
    CALL_VIRTUAL = 0x6f,
    NEW_OBJECT = 0x73,
    THROW = 0x7a,
    BOX = 0x8c,
    NEW_ARRAY = 0x8d,
    SECOND_PAGE = 0xfe,
};

/* The opcodes that have an operand, and its size. The second page counts from 0x100. */
static const struct {
    uint16_t first;
    uint16_t last;
    uint8_t size;
} operands[] = {
    {0x0e, 0x13, 1},   {0x1f, 0x1f, 1},   {0x20, 0x20, 4},   {0x21, 0x21, 8},   {0x22, 0x22, 4},
    {0x23, 0x23, 8},   {0x27, 0x29, 4},   {0x2b, 0x37, 1},   {0x38, 0x45, 4},   {0x6f, 0x75, 4},
    {0x79, 0x79, 4},   {0x7b, 0x81, 4},   {0x8c, 0x8d, 4},   {0x8f, 0x8f, 4},   {0xa3, 0xa5, 4},
    {0xc2, 0xc2, 4},   {0xc6, 0xc6, 4},   {0xd0, 0xd0, 4},   {0xdd, 0xdd, 4},   {0xde, 0xde, 1},
    {0x106, 0x107, 4}, {0x109, 0x10e, 2}, {0x112, 0x112, 1}, {0x115, 0x116, 4}, {0x119, 0x119, 1},
    {0x11c, 0x11c, 4},
};

void clr_il_open(struct clr_il *il, const struct clr *clr, struct clr_reader *reader,
                 uint64_t method)
{
    uint32_t row;
    uint64_t type = clr_method_type(clr, reader, method, &row);
    clr_metadata_open(&il->metadata, clr, reader, clr_type_module(clr, reader, type));
    uint32_t offset = clr_metadata_body(&il->metadata, row);
    clr_require(reader, offset != 0 && !il->metadata.is_editable);
    uint64_t header = clr_image_address(reader, il->metadata.base, offset);
    uint16_t flags = clr_u16(reader, header);
    bool is_tiny = flags % 4 == TINY_HEADER;
    clr_require(reader, is_tiny || flags % 4 == FAT_HEADER);
    il->address = header + (is_tiny ? 1U : 4U * (flags >> 12));
    il->end = is_tiny ? flags % 256U / 4 : clr_u32(reader, header + 4);
    il->at = 0;
}

static uint64_t take(struct clr_il *il, uint32_t size)
{
    il->at += size;
    return clr_read_number(il->metadata.reader, il->address + il->at - size, size);
}

bool clr_il_next_call(struct clr_il *il, struct clr_call *call)
{
    while (il->at < il->end && !il->metadata.reader->failed) {
        *call = (struct clr_call){.offset = il->at};
        uint64_t opcode = take(il, 1);
        opcode = opcode == SECOND_PAGE ? 0x100 + take(il, 1) : opcode;
        for (size_t i = 0; i < COUNT_OF(operands) && operands[i].first <= opcode; i++)
            if (opcode <= operands[i].last)
                call->token = (uint32_t)take(il, operands[i].size);
        if (opcode == SWITCH && clr_require(il->metadata.reader, call->token < il->end / 4))
            il->at += 4 * call->token;
        call->kind = opcode == NEW_OBJECT     ? CLR_CALL_CONSTRUCTOR
                     : opcode == CALL_POINTER ? CLR_CALL_POINTER
                     : opcode == THROW || opcode == BOX || opcode == NEW_ARRAY ? CLR_CALL_RUNTIME
                                                                               : CLR_CALL_METHOD;
        if (call->kind != CLR_CALL_METHOD || opcode == CALL || opcode == CALL_VIRTUAL)
            return true;
    }
    return false;
}
