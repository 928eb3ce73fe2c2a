/* The shapes of types, from the runtime's structures alone. */
#include "lib/clr/cast.h"

#include "lib/clr/members.h"
#include "lib/clr/object.h"
#include "lib/clr/type.h"

#define MAX_BASES 16
#define MAX_FIELDS 256
#define FIRST_PAGES 65536
#define ADDRESS_BITS 48
/* The flag of .NET 8, and that of its successors. To take the other for it costs only time. */
#define MAY_UNLOAD (0x10000000U | 0x00200000U)
#define ROW_PART_BITS 12 /* a method has the low bits of its row, and its chunk the high ones */

static uint64_t mix(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t clr_peek(struct clr_scene *scene, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return address >= FIRST_PAGES && address >> ADDRESS_BITS == 0 &&
                   scene->target->read(scene->target->context, address, &value, size)
               ? value
               : 0;
}

union memo_words {
    struct clr_shape shape;
    uint64_t words[3];
};

static uint64_t memo_check(uint64_t hash, const uint64_t *words)
{
    return mix(mix(mix(hash ^ words[0]) ^ words[1]) ^ words[2]) | 1;
}

bool clr_recall(const struct clr_scene *scene, enum clr_memo_kind kind, uint64_t key,
                struct clr_shape *shape)
{
    uint64_t hash = mix(key << 2 | kind);
    const struct clr_memo *memo = &scene->cast->memos[(hash >> 40) % CLR_MEMOS];
    union memo_words held = {.words = {memo->words[0], memo->words[1], memo->words[2]}};
    *shape = held.shape;
    return memo->check == memo_check(hash, held.words);
}

void clr_remember(struct clr_scene *scene, enum clr_memo_kind kind, uint64_t key,
                  struct clr_shape shape)
{
    uint64_t hash = mix(key << 2 | kind);
    struct clr_memo *memo = &scene->cast->memos[(hash >> 40) % CLR_MEMOS];
    union memo_words held = {shape};
    for (size_t i = 0; i < COUNT_OF(held.words); i++)
        memo->words[i] = held.words[i];
    memo->check = memo_check(hash, held.words);
}

_Atomic uint64_t *clr_cast_seen(struct clr_cast *cast, uint64_t module)
{
    for (size_t i = 0; i < CLR_SEEN_MODULES; i++) {
        _Atomic uint64_t *place = &cast->seen[((mix(module) >> 40) + i) % CLR_SEEN_MODULES];
        uint64_t held = *place;
        if (held == module || held == 0)
            return place;
    }
    return NULL;
}

uint64_t clr_method_owner(const struct clr *clr, struct clr_reader *reader, uint64_t id,
                          uint32_t *row)
{
    const uint32_t *at = clr->layout.at;
    const uint32_t mask = (1U << ROW_PART_BITS) - 1;
    uint64_t words_in = clr_read_number(reader, id + at[CLR_METHOD_CHUNK_INDEX], 1);
    uint64_t chunk = id - words_in * sizeof id - at[CLR_CHUNK_SIZE];
    *row = (clr_u16(reader, chunk + at[CLR_CHUNK_TOKENS]) & mask) << ROW_PART_BITS |
           (clr_u16(reader, id + at[CLR_METHOD_TOKEN]) & mask);
    return clr_follow(clr, reader, chunk, CLR_CHUNK_TYPE);
}

bool clr_type_may_unload(const struct clr *clr, struct clr_reader *reader, uint64_t type)
{
    return clr_u32(reader, type + clr->layout.at[CLR_TYPE_FLAGS]) & MAY_UNLOAD;
}

/* The working out of one shape. */
struct study {
    struct clr_scene *scene;
    struct clr_reader reader;
    bool may_change; /* it must not be remembered */
};

static uint64_t first_field(struct study *study, uint64_t type)
{
    const struct clr *clr = study->scene->clr;
    uint64_t owner = clr_type_canonical(clr, &study->reader, type);
    uint64_t class = clr_follow(clr, &study->reader, owner, CLR_TYPE_CANONICAL);
    clr_require(&study->reader, clr_follow(clr, &study->reader, class, CLR_CLASS_TYPE) == owner);
    return clr_follow(clr, &study->reader, class, CLR_CLASS_FIELDS);
}

static const struct clr_part *find_part(struct study *study, uint64_t type)
{
    const struct clr *clr = study->scene->clr;
    struct clr_cast *cast = study->scene->cast;
    bool may_unload = clr_type_may_unload(clr, &study->reader, type);
    study->may_change |= may_unload;
    uint32_t row = clr_type_row(clr, &study->reader, type);
    if (row == 0)
        return NULL;
    first_field(study, type);
    uint64_t module = clr_type_module(clr, &study->reader, type);
    _Atomic uint64_t *seen = clr_cast_seen(cast, module);
    if (seen && *seen != module && !may_unload && !study->reader.failed) {
        cast->wanted[(mix(module) >> 40) % CLR_WANTED_MODULES] = module;
        study->may_change = study->scene->is_unsure = true;
        return NULL;
    }
    for (uint32_t i = 0, count = cast->part_count; i < count; i++)
        if (cast->parts[i].row == row && cast->parts[i].module == module)
            return &cast->parts[i];
    return NULL;
}

const struct clr_part *clr_part_of(struct clr_scene *scene, uint64_t type)
{
    return find_part(&(struct study){scene, {.target = scene->target}, false}, type);
}

static uint16_t offset_of(struct study *study, struct clr_member member, bool is_class)
{
    uint32_t offset = member.offset + (is_class ? CLR_OBJECT_HEADER : 0);
    return clr_require(&study->reader, offset <= INT16_MAX) ? (uint16_t)offset : 0;
}

/* Instances' fields are in the order of their rows, so a search starts where it can end. */
static struct clr_member find_field(struct study *study, uint64_t type, uint32_t row)
{
    struct clr_member member = {0};
    uint64_t first = first_field(study, type);
    clr_member_read(&member, &study->reader, first);
    for (uint32_t i = MIN(row - member.row, MAX_FIELDS);
         clr_require(&study->reader, i <= MAX_FIELDS); i--) {
        uint64_t id = first + (uint64_t)i * CLR_MEMBER_SIZE;
        uint64_t owner =
            clr_member_read(&member, &(struct clr_reader){.target = study->scene->target}, id);
        if (member.row == row &&
            owner == clr_type_canonical(study->scene->clr, &study->reader, type))
            break;
    }
    return member;
}

static void take_part(struct study *study, uint64_t type, const struct clr_part *part,
                      struct clr_shape *shape)
{
    if (shape->role == CLR_ROLE_NONE)
        shape->role = part->role;
    for (size_t i = 0; i < CLR_SLOTS; i++) {
        if (part->fields[i] == 0 || shape->at[i] != 0)
            continue;
        struct clr_member member = find_field(study, type, part->fields[i]);
        shape->at[i] = offset_of(study, member, true);
        if (i == CLR_NEXT && member.element == CLR_ELEMENT_STRUCTURE) {
            shape->at[i] += CLR_SOURCE_AWAITER;
            shape->traits |= CLR_TRAIT_POOLED;
        }
    }
    if (part->role != CLR_ROLE_BOX)
        return;
    shape->type = clr_type_last_argument(study->scene->clr, &study->reader, type);
    if (!clr_type_is_structure(study->scene->clr, &study->reader, shape->type))
        shape->traits |= CLR_TRAIT_CLASS;
}

static struct clr_shape conclude(struct study *study, enum clr_memo_kind kind, uint64_t type,
                                 struct clr_shape shape)
{
    if (study->reader.failed)
        return (struct clr_shape){0};
    if (!study->may_change)
        clr_remember(study->scene, kind, type, shape);
    return shape;
}

struct clr_shape clr_shape_of_type(struct clr_scene *scene, uint64_t type)
{
    struct clr_shape shape;
    if (clr_recall(scene, CLR_MEMO_TYPE, type, &shape))
        return shape;
    shape = (struct clr_shape){0};
    struct study study = {scene, {.target = scene->target}, false};
    clr_require(&study.reader, type >= FIRST_PAGES && type >> ADDRESS_BITS == 0);
    uint64_t base = type;
    for (unsigned depth = 0; clr_require(&study.reader, depth < MAX_BASES); depth++) {
        const struct clr_part *part = find_part(&study, base);
        if (part)
            take_part(&study, base, part, &shape);
        uint64_t parent = clr_follow(scene->clr, &study.reader, base, CLR_TYPE_PARENT);
        if (parent == 0)
            break;
        base = parent;
    }
    first_field(&study, base); /* which proves it a type */
    return conclude(&study, CLR_MEMO_TYPE, type, shape);
}

struct clr_shape clr_shape_of(struct clr_scene *scene, uint64_t object)
{
    uint64_t type = object % sizeof type == 0 ? clr_peek(scene, object, sizeof type) : 0;
    return type ? clr_shape_of_type(scene, type & ~UINT64_C(7)) : (struct clr_shape){0};
}

/* C# and Visual Basic declare the state, the builder, and then an iterator's promise. */
struct clr_shape clr_shape_of_machine(struct clr_scene *scene, uint64_t type)
{
    struct clr_shape shape;
    if (clr_recall(scene, CLR_MEMO_MACHINE, type, &shape))
        return shape;
    struct study study = {scene, {.target = scene->target}, false};
    const struct clr_part *part = find_part(&study, type);
    bool is_class = !clr_type_is_structure(scene->clr, &study.reader, type);
    uint16_t interfaces =
        clr_u16(&study.reader, type + scene->clr->layout.at[CLR_TYPE_INTERFACE_COUNT]);
    uint64_t first = first_field(&study, type);
    uint64_t owner = clr_type_canonical(scene->clr, &study.reader, type);
    shape = (struct clr_shape){.type = owner, .traits = is_class ? CLR_TRAIT_CLASS : 0};
    size_t count = 0;
    for (struct clr_member member; first != 0 && interfaces > 0 && count <= CLR_THIRD; count++) {
        if (clr_member_read(&member, &study.reader, first + count * CLR_MEMBER_SIZE) != owner ||
            member.is_static || member.element != (count ? CLR_ELEMENT_STRUCTURE : CLR_ELEMENT_I4))
            break;
        shape.at[count] = offset_of(&study, member, is_class);
    }
    if (count > CLR_SECOND)
        shape.role = count > CLR_THIRD && interfaces > 1 ? CLR_ROLE_ITERATOR : CLR_ROLE_MACHINE;
    if (part && part->role == CLR_ROLE_SERVICE)
        shape.role = CLR_ROLE_SERVICE;
    if (part && (part->role == CLR_ROLE_SERVER || part->role == CLR_ROLE_WORKER)) {
        shape.role = part->role;
        for (size_t i = CLR_THIRD; i <= CLR_FOURTH && part->fields[i] != 0; i++)
            shape.at[i] = offset_of(&study, find_field(&study, type, part->fields[i]), is_class);
    }
    return conclude(&study, CLR_MEMO_MACHINE, type, shape);
}
