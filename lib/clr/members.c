#include "lib/clr/members.h"

#include "lib/clr/type.h"

#define MAX_BASES 64

void clr_members_open(struct clr_members *members, const struct clr *clr, struct clr_reader *reader,
                      uint64_t type)
{
    *members = (struct clr_members){.metadata.reader = reader};
    uint32_t row = clr_type_row(clr, reader, type);
    if (row == 0) /* an array, or a type that the runtime made */
        return;
    members->owner = clr_type_canonical(clr, reader, type);
    uint64_t class = clr_follow(clr, reader, members->owner, CLR_TYPE_CANONICAL);
    members->next = clr_follow(clr, reader, class, CLR_CLASS_FIELDS);
    if (members->next == 0)
        return;
    clr_metadata_open(&members->metadata, clr, reader, clr_type_module(clr, reader, type));
    members->rows = clr_metadata_fields(&members->metadata, row);
    members->left = members->rows.count;
}

/* .NET 8 packs the counts of fields. The rows are a bound, in which constants have no FieldDesc. */
bool clr_members_next(struct clr_members *members, struct clr_member *member)
{
    if (members->left == 0)
        return false;
    uint64_t owner = clr_member_read(member, members->metadata.reader, members->next);
    bool is_own =
        owner == members->owner && member->element != 0 &&
        (members->metadata.is_editable || member->row - members->rows.first < members->rows.count);
    members->next += CLR_MEMBER_SIZE;
    members->left = is_own ? members->left - 1 : 0;
    return is_own;
}

bool clr_member_find(struct clr_member *member, const struct clr *clr, struct clr_reader *reader,
                     uint64_t type, const char *name)
{
    SCOPED(buf) own = {0};
    for (unsigned depth = 0; type != 0 && clr_require(reader, depth < MAX_BASES); depth++) {
        struct clr_members members;
        clr_members_open(&members, clr, reader, type);
        while (clr_members_next(&members, member)) {
            buf_clear(&own);
            clr_metadata_put_field(&members.metadata, member->row, &own);
            if (strcmp(buf_text(&own), name) == 0)
                return !reader->failed;
            clr_require(reader, !own.failed);
        }
        type = clr_follow(clr, reader, type, CLR_TYPE_PARENT);
    }
    return false;
}
