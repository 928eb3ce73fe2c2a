/* The structures are AwareLock and ObjHeader, of vm/syncblk.h in dotnet/runtime. */
#include "lib/clr/monitor.h"

#include "lib/clr/type.h"

#define LOCK_INDEX 28 /* of its sync block, which the object's header has too */
#define INDEX_IS_KEPT 0x80000000U
#define INDEX_MASK 0x03ffffffU
#define HEADER_HAS_INDEX 0x08000000U
#define HEADER_HAS_HASH 0x04000000U

bool clr_monitor_put_type(const struct clr *clr, uint64_t lock, uint64_t object, struct buf *out)
{
    struct clr_reader reader = {.target = clr->target};
    /* In one read, since a collection may be putting another object there. */
    struct {
        uint32_t padding;
        uint32_t header;
        uint64_t type;
    } start;
    clr_read(&reader, object - sizeof start.type, &start, sizeof start);
    uint32_t index = clr_u32(&reader, lock + LOCK_INDEX);
    uint32_t header = start.header & (HEADER_HAS_INDEX | HEADER_HAS_HASH | INDEX_MASK);
    if (!(index & INDEX_IS_KEPT) || header != (HEADER_HAS_INDEX | (index & ~INDEX_IS_KEPT)))
        return false;
    clr_type_put_name(clr, &(struct clr_metadata){.reader = &reader}, start.type & ~UINT64_C(7),
                      out);
    return !reader.failed && !out->failed;
}
