/* The structures are those of the runtime's RuntimeTypeSystem and Loader contracts. */
#include "lib/clr/method.h"

#include "lib/base/utf16.h"
#include "lib/clr/signature.h"
#include "lib/clr/type.h"

#define METHOD_TOKENS 0x06000000U
#define TOKEN_PART_BITS 12 /* a method has the low bits of its row, and its chunk the high ones */
#define TOKEN_PART_MASK ((1U << TOKEN_PART_BITS) - 1)

/* MethodTable::enum_flag_Collectible */
#define TYPE_COLLECTIBLE_8 0x10000000U
#define TYPE_COLLECTIBLE 0x00200000U
#define KIND_MASK 7
#define KIND_GENERIC 5
#define KIND_DYNAMIC 7
/* Each says that an optional part follows the method, in this order. */
#define HAS_SLOT 0x08
#define HAS_OVERRIDES 0x10
#define HAS_CODE_SLOT 0x20
#define HAS_ASYNC_DATA 0x40

static struct clr_blob read_blob(struct clr_reader *reader, uint64_t pointer, uint64_t size)
{
    return (struct clr_blob){clr_u64(reader, pointer), clr_u32(reader, size)};
}

/* The variant of a method that .NET 11 calls for an await returns the result, and not a task. */
static struct clr_blob async_signature(const struct clr *clr, struct clr_reader *reader,
                                       uint64_t id, uint16_t flags)
{
    const uint32_t *at = clr->layout.at;
    if (at[CLR_ASYNC_SIGNATURE] == CLR_NO_FIELD || !(flags & HAS_ASYNC_DATA))
        return (struct clr_blob){0};
    uint64_t words =
        !!(flags & HAS_SLOT) + 2U * !!(flags & HAS_OVERRIDES) + !!(flags & HAS_CODE_SLOT);
    uint64_t address =
        id + at[(flags & KIND_MASK) == KIND_GENERIC ? CLR_GENERIC_METHOD_SIZE : CLR_METHOD_SIZE] +
        words * sizeof id + at[CLR_ASYNC_SIGNATURE];
    return read_blob(reader, address, address + sizeof id);
}

static void put_path(const struct clr *clr, const struct clr_metadata *metadata, struct buf *out)
{
    struct clr_reader *reader = metadata->reader;
    uint64_t file = clr_follow(clr, reader, metadata->module, CLR_MODULE_FILE);
    uint64_t image = clr_follow(clr, reader, file, CLR_FILE_IMAGE);
    uint64_t path = image == 0 ? 0
                    : clr->layout.at[CLR_MODULE_PATH] != CLR_NO_FIELD
                        ? clr_follow(clr, reader, metadata->module, CLR_MODULE_PATH)
                        : clr_follow(clr, reader, image, CLR_IMAGE_PATH);
    struct buf units = {0};
    if (path != 0 && clr_u16(reader, path) != 0) /* an empty one may not be aligned */
        clr_read_text(reader, path, sizeof(uint16_t), &units);
    if (units.size > 0)
        utf16_decode(out, units.data, units.size / sizeof(uint16_t));
    else
        clr_metadata_put_assembly(metadata, out);
    if (units.size == 0 && image != 0) /* it is in a bundle, or was loaded from bytes */
        buf_put_text(out, ".dll");
    clr_require(reader, !units.failed);
    buf_release(&units);
}

uint64_t clr_method_type(const struct clr *clr, struct clr_reader *reader, uint64_t id,
                         uint32_t *row)
{
    const uint32_t *at = clr->layout.at;
    uint64_t words_in = clr_read_number(reader, id + at[CLR_METHOD_CHUNK_INDEX], 1);
    uint64_t chunk = id - words_in * sizeof id - at[CLR_CHUNK_SIZE];
    if (row) {
        uint32_t high = clr_u16(reader, chunk + at[CLR_CHUNK_TOKENS]) & TOKEN_PART_MASK;
        uint32_t low = clr_u16(reader, id + at[CLR_METHOD_TOKEN]) & TOKEN_PART_MASK;
        *row = high << TOKEN_PART_BITS | low;
    }
    return clr_follow(clr, reader, chunk, CLR_CHUNK_TYPE);
}

bool clr_method_read(struct clr_method *method, const struct clr *clr, uint64_t id)
{
    struct buf *texts[] = {&method->path, &method->type, &method->name, &method->signature};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buf_clear(texts[i]);
    const uint32_t *at = clr->layout.at;
    struct clr_reader reader = {.target = clr->target};
    uint16_t flags = clr_u16(&reader, id + at[CLR_METHOD_FLAGS]);
    uint32_t row = 0;
    bool is_dynamic = (flags & KIND_MASK) == KIND_DYNAMIC;
    uint64_t type = clr_method_type(clr, &reader, id, is_dynamic ? NULL : &row);
    method->module = clr_type_module(clr, &reader, type);
    method->collectible = clr_u32(&reader, type + at[CLR_TYPE_FLAGS]) &
                          (clr->layout.version == 8 ? TYPE_COLLECTIBLE_8 : TYPE_COLLECTIBLE);
    struct clr_metadata metadata;
    clr_metadata_open(&metadata, clr, &reader, method->module);
    put_path(clr, &metadata, &method->path);

    struct clr_blob signature;
    if (is_dynamic) {
        method->token = 0;
        buf_put_text(&method->type, "dynamicClass");
        clr_read_text(&reader, clr_follow(clr, &reader, id, CLR_METHOD_NAME), 1, &method->name);
        signature =
            read_blob(&reader, id + at[CLR_METHOD_SIGNATURE], id + at[CLR_METHOD_SIGNATURE_SIZE]);
    } else {
        method->token = METHOD_TOKENS | row;
        clr_require(&reader,
                    clr_metadata_may_own(&metadata, clr_type_row(clr, &reader, type), row));
        clr_type_put_name(clr, &metadata, type, &method->type);
        clr_metadata_put_method(&metadata, row, &method->name);
        signature = async_signature(clr, &reader, id, flags);
        if (signature.address == 0)
            signature = clr_metadata_signature(&metadata, row);
    }
    clr_signature_put(&metadata, signature, &method->signature);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        clr_require(&reader, buf_text(texts[i]) && !texts[i]->failed);
    return !reader.failed;
}

void clr_method_release(struct clr_method *method)
{
    buf_release(&method->path);
    buf_release(&method->type);
    buf_release(&method->name);
    buf_release(&method->signature);
}
