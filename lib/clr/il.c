/* The encodings are those of ECMA-335, partition II, chapter 25.4, and partition III. */
#include "lib/clr/il.h"

#include "lib/clr/image.h"
#include "lib/clr/method.h"
#include "lib/clr/opcode.h"
#include "lib/clr/type.h"

#define TINY_HEADER 2
#define FAT_HEADER 3
#define METHOD_TOKENS 0x06000000U
#define ROW_MASK 0xffffffU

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

struct body {
    struct clr_metadata metadata;
    uint64_t address;
    uint32_t at;
    uint32_t size;
    struct buf name;
};

/* An explicit implementation has its interface's name first. */
uint32_t clr_il_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    uint32_t hash = 1;
    for (name = dot ? dot + 1 : name; *name; name++)
        hash = hash * 16777619 ^ (uint8_t)*name;
    return hash;
}

static uint32_t name_of(struct body *body, uint32_t token)
{
    buf_clear(&body->name);
    clr_metadata_put_callee(&body->metadata, token, &body->name);
    return clr_il_name(buf_text(&body->name));
}

static void find_body(struct body *body, uint32_t row)
{
    struct clr_reader *reader = body->metadata.reader;
    uint32_t offset = clr_metadata_body(&body->metadata, row);
    clr_require(reader, offset != 0 && !body->metadata.is_editable);
    uint64_t header = clr_image_address(reader, body->metadata.base, offset);
    uint16_t flags = clr_u16(reader, header);
    bool is_tiny = flags % 4 == TINY_HEADER;
    clr_require(reader, is_tiny || flags % 4 == FAT_HEADER);
    body->address = header + (is_tiny ? 1U : 4U * (flags >> 12));
    body->size = is_tiny ? flags % 256U / 4 : clr_u32(reader, header + 4);
}

static uint32_t take(struct body *body, uint32_t size)
{
    body->at += size;
    return (uint32_t)clr_read_number(body->metadata.reader, body->address + body->at - size, size);
}

static struct clr_il_step take_step(struct body *body)
{
    uint32_t opcode = take(body, 1);
    opcode = opcode == SECOND_PAGE ? 0x100 + take(body, 1) : opcode;
    uint32_t operand = 0;
    for (size_t i = 0; i < COUNT_OF(operands) && operands[i].first <= opcode; i++)
        if (opcode <= operands[i].last)
            operand = take(body, operands[i].size);
    if (opcode == SWITCH && clr_require(body->metadata.reader, operand < body->size / 4))
        body->at += 4 * operand;
    bool calls = opcode == CALL || opcode == CALL_VIRTUAL || opcode == NEW_OBJECT;
    return (struct clr_il_step){opcode, operand, calls ? name_of(body, operand) : 0};
}

/* Steps over one instruction. False where it leads to no call. */
static bool take_call(struct body *body, struct clr_call *call)
{
    *call = (struct clr_call){.offset = body->at};
    struct clr_il_step step = take_step(body);
    uint32_t opcode = step.opcode;
    call->name = step.callee;
    call->has_il = step.callee != 0 && (step.operand & ~ROW_MASK) == METHOD_TOKENS &&
                   clr_metadata_body(&body->metadata, step.operand & ROW_MASK) != 0;
    call->is_indirect = opcode == CALL_POINTER || call->name == clr_il_name("Invoke");
    call->needs_runtime =
        opcode == NEW_OBJECT || opcode == NEW_ARRAY || opcode == BOX || opcode == THROW;
    return call->name != 0 || call->is_indirect || call->needs_runtime;
}

/* Gives the method's own name. */
static uint32_t open_body(struct body *body, const struct clr *clr, struct clr_reader *reader,
                          uint64_t method)
{
    uint32_t row;
    uint64_t type = clr_method_type(clr, reader, method, &row);
    clr_metadata_open(&body->metadata, clr, reader, clr_type_module(clr, reader, type));
    uint32_t name = name_of(body, METHOD_TOKENS | row);
    find_body(body, row);
    return name;
}

static void take_steps(struct body *body, clr_il_steps *steps)
{
    struct clr_reader *reader = body->metadata.reader;
    while (body->at < body->size && !reader->failed)
        clr_require(reader, VEC_PUSH(steps, take_step(body)));
    buf_release(&body->name);
}

bool clr_il_read_steps(const struct clr *clr, uint64_t method, clr_il_steps *steps)
{
    struct clr_reader reader = {.target = clr->target};
    struct body body = {0};
    open_body(&body, clr, &reader, method);
    take_steps(&body, steps);
    return !reader.failed;
}

void clr_il_read_row(const struct clr_metadata *metadata, uint32_t row, clr_il_steps *steps)
{
    struct body body = {.metadata = *metadata};
    find_body(&body, row);
    take_steps(&body, steps);
}

/* NULL without memory. */
static struct clr_il *read_il(const struct clr *clr, uint64_t method)
{
    struct clr_reader reader = {.target = clr->target};
    struct body body = {0};
    uint32_t name = open_body(&body, clr, &reader, method);
    SCOPED_VEC(struct clr_call) calls = {0};
    for (struct clr_call call; body.at < body.size && !reader.failed;)
        if (take_call(&body, &call))
            clr_require(&reader, VEC_PUSH(&calls, call));
    buf_release(&body.name);
    uint32_t count = reader.failed ? 0 : (uint32_t)calls.count;
    struct clr_il *il = malloc(sizeof *il + count * sizeof *il->calls);
    if (il)
        *il = (struct clr_il){name, count, !reader.failed};
    if (il && count > 0)
        memcpy(il->calls, calls.items, count * sizeof *il->calls);
    return il;
}

const struct clr_il *clr_il_of(struct clr_il_cache *cache, uint64_t method)
{
    static const struct clr_il unread;
    struct map_entry *entry = map_add_u64(&cache->methods, method, NULL);
    if (entry && !entry->pointer) {
        struct clr_il *il = entry->pointer = read_il(cache->clr, method);
        cache->size += sizeof *entry + (il ? sizeof *il + il->count * sizeof *il->calls : 0);
    }
    return entry && entry->pointer ? entry->pointer : &unread;
}

void clr_il_cache_release(struct clr_il_cache *cache)
{
    MAP_FOREACH (entry, &cache->methods)
        free(entry->pointer);
    map_release(&cache->methods);
    *cache = (struct clr_il_cache){.clr = cache->clr};
}
