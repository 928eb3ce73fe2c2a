/* The structures are those of the runtime's RuntimeTypeSystem contract. */
#include "lib/clr/type.h"

#define MAX_DEPTH 48
#define MAX_NESTING 32
#define MAX_RANK 32

#define HANDLE_IS_POINTER 2 /* or another type that has no MethodTable */
#define KIND_POINTER 0x0f
#define KIND_FUNCTION 0x1b

#define HAS_COMPONENT_SIZE 0x80000000U /* which then has the place of the low flags */
#define CATEGORY_MASK 0xc0000
#define CATEGORY_STRUCTURE 0x40000
#define CATEGORY_ARRAY 0x80000
#define IS_VECTOR 0x20000
#define GENERICS_MASK 0x30
#define VECTOR_BASE_SIZE 24
#define DIMENSION_SIZE 8

/* The tag of a link to the canonical type, which is 2 in .NET 8 and then 1. */
#define CANONICAL_TAGS 3U

/* Of .NET 8, whose optional slots start in the last two words and go on after the virtual ones. */
#define HAS_MODULE_SLOT 0x10
#define EARLIER_SLOTS 0x0f
#define FIXED_SLOTS 2
#define VIRTUALS_PER_WORD 8

struct naming {
    const struct clr *clr;
    struct clr_reader *reader;
    struct clr_metadata metadata; /* of the type named last */
    struct buf part;
    struct buf *out;
};

static uint32_t read_field(const struct clr *clr, struct clr_reader *reader, uint64_t address,
                           enum clr_field field, size_t size)
{
    return (uint32_t)clr_read_number(reader, address + clr->layout.at[field], size);
}

static bool is_generic(uint32_t flags)
{
    return !(flags & HAS_COMPONENT_SIZE) && (flags & GENERICS_MASK);
}

static uint32_t read_flags(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    return read_field(clr, reader, type, CLR_TYPE_FLAGS, 4);
}

uint64_t clr_type_canonical(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    uint64_t link = clr_follow(clr, reader, type, CLR_TYPE_CANONICAL);
    return link & CANONICAL_TAGS ? link & ~(uint64_t)CANONICAL_TAGS : type;
}

uint64_t clr_type_item(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    bool is_array = (read_flags(clr, reader, type) & CATEGORY_MASK) == CATEGORY_ARRAY;
    return is_array ? clr_follow(clr, reader, type, CLR_TYPE_ARGUMENTS) : 0;
}

uint32_t clr_type_item_size(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    uint32_t flags = read_flags(clr, reader, type);
    return flags & HAS_COMPONENT_SIZE ? (uint16_t)flags : 0;
}

bool clr_type_is_structure(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    return (read_flags(clr, reader, type) & CATEGORY_MASK) == CATEGORY_STRUCTURE;
}

/* In .NET 8 the field has the module that loaded an instantiation, which may be an argument's. */
uint64_t clr_type_module(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    if (clr->layout.version > 8 || !is_generic(read_flags(clr, reader, type)))
        return clr_follow(clr, reader, type, CLR_TYPE_MODULE);
    type = clr_type_canonical(clr, reader, type);
    uint32_t slots = read_field(clr, reader, type, CLR_TYPE_FLAGS2, 2);
    if (!(slots & HAS_MODULE_SLOT))
        return clr_follow(clr, reader, type, CLR_TYPE_MODULE);
    uint64_t index = (uint64_t)__builtin_popcount(slots & EARLIER_SLOTS);
    if (index >= FIXED_SLOTS)
        index +=
            (read_field(clr, reader, type, CLR_TYPE_VIRTUAL_COUNT, 2) + VIRTUALS_PER_WORD - 1) /
            VIRTUALS_PER_WORD;
    return clr_follow(clr, reader, type + index * sizeof type, CLR_TYPE_ARGUMENTS);
}

uint32_t clr_type_row(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    return read_field(clr, reader, type, CLR_TYPE_FLAGS2, 4) >> (clr->layout.version > 8 ? 8 : 16);
}

static void put_definition(struct naming *naming, uint64_t type)
{
    uint32_t rows[MAX_NESTING] = {clr_type_row(naming->clr, naming->reader, type)};
    if (rows[0] == 0) {
        buf_put_text(naming->out, "(dynamicClass)");
        return;
    }
    uint64_t module = clr_type_module(naming->clr, naming->reader, type);
    if (module != naming->metadata.module)
        clr_metadata_open(&naming->metadata, naming->clr, naming->reader, module);
    size_t count = 1; /* the innermost first */
    while (count < MAX_NESTING &&
           (rows[count] = clr_metadata_outer_type(&naming->metadata, rows[count - 1])) != 0)
        count++;
    while (count-- > 0) {
        buf_clear(&naming->part);
        clr_metadata_put_type(&naming->metadata, rows[count], false, &naming->part);
        for (const char *at = buf_text(&naming->part); *at; at++) {
            if (strchr(",[]&*+\\", *at))
                buf_put_u8(naming->out, '\\');
            buf_put_u8(naming->out, (uint8_t)*at);
        }
        if (clr_require(naming->reader, !naming->part.failed) && count > 0)
            buf_put_u8(naming->out, '+');
    }
}

static void put_dimensions(struct naming *naming, uint64_t type, uint32_t flags)
{
    uint32_t size = read_field(naming->clr, naming->reader, type, CLR_TYPE_BASE_SIZE, 4);
    uint32_t rank = MIN((size - VECTOR_BASE_SIZE) / DIMENSION_SIZE, MAX_RANK);
    buf_put_text(naming->out, rank == 1 && !(flags & IS_VECTOR) ? "[*" : "[");
    for (uint32_t i = 1; i < rank; i++)
        buf_put_u8(naming->out, ',');
    buf_put_u8(naming->out, ']');
}

/* A type has a dictionary for each generic base, and last its own, which starts with these. */
static uint64_t find_arguments(const struct clr *clr, struct clr_reader *reader, uint64_t type,
                               uint32_t *count)
{
    uint64_t list = clr_follow(clr, reader, type, CLR_TYPE_ARGUMENTS);
    uint64_t header = list - sizeof list;
    uint64_t length = read_field(clr, reader, header, CLR_DICTIONARY_COUNT, 2);
    *count = read_field(clr, reader, header, CLR_DICTIONARY_ARGUMENT_COUNT, 2);
    return clr_u64(reader, list + (length - 1) * sizeof list);
}

uint64_t clr_type_last_argument(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    uint32_t count = 0;
    uint64_t arguments =
        is_generic(read_flags(clr, reader, type)) ? find_arguments(clr, reader, type, &count) : 0;
    return count > 0 ? clr_u64(reader, arguments + (count - 1) * sizeof type) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void put_name(struct naming *naming, uint64_t type, unsigned depth)
{
    const struct clr *clr = naming->clr;
    struct clr_reader *reader = naming->reader;
    if (!clr_require(reader, depth < MAX_DEPTH && naming->out->size < UINT16_MAX))
        return;
    if (type & HANDLE_IS_POINTER) {
        type -= HANDLE_IS_POINTER;
        uint32_t kind = read_field(clr, reader, type, CLR_POINTER_KIND, 1);
        if (kind != KIND_FUNCTION && clr_require(reader, kind == KIND_POINTER))
            put_name(naming, clr_follow(clr, reader, type, CLR_POINTER_TARGET), depth + 1);
        buf_put_text(naming->out, kind == KIND_POINTER ? "*" : "(fnptr)");
        return;
    }
    uint32_t flags = read_flags(clr, reader, type);
    if ((flags & CATEGORY_MASK) == CATEGORY_ARRAY) {
        put_name(naming, clr_follow(clr, reader, type, CLR_TYPE_ARGUMENTS), depth + 1);
        put_dimensions(naming, type, flags);
        return;
    }
    put_definition(naming, type);
    uint32_t count = 0;
    uint64_t arguments = is_generic(flags) ? find_arguments(clr, reader, type, &count) : 0;
    for (uint32_t i = 0; i < count && !reader->failed; i++) {
        buf_put_u8(naming->out, i == 0 ? '[' : ',');
        put_name(naming, clr_u64(reader, arguments + i * sizeof type), depth + 1);
    }
    if (count > 0)
        buf_put_u8(naming->out, ']');
}

void clr_type_put_name(const struct clr *clr, const struct clr_metadata *metadata, uint64_t type,
                       struct buf *out)
{
    struct naming naming = {clr, metadata->reader, *metadata, {0}, out};
    put_name(&naming, type, 0);
    buf_release(&naming.part);
}

bool clr_type_is(const struct clr *clr, uint64_t type, const char *name)
{
    struct clr_reader reader = {.target = clr->target};
    struct buf own = {0};
    clr_type_put_name(clr, &(struct clr_metadata){.reader = &reader}, type, &own);
    bool is_same = !reader.failed && strcmp(buf_text(&own), name) == 0;
    buf_release(&own);
    return is_same;
}
