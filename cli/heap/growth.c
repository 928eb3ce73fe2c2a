#include "cli/heap/growth.h"

#define SMALLEST_LEAK_BYTES 10000
#define LEAST_SHARE_OF_LARGEST 10 /* one in this many */

/* A path of either snapshot, or of both. */
struct joint {
    uint32_t parent, kind;
    uint32_t later; /* the path in the later census */
    struct heap_amount own[HEAP_SIDES];
    struct heap_amount below[HEAP_SIDES]; /* itself included */
    uint32_t head;  /* the highest joint at or above it that multiplied, or 0 */
    uint32_t named; /* of a head, the joint that it is reported as */
    bool holds_head;
};

struct matching {
    struct heap_growth *growth;
    const struct heap_census *sides;
    bool by_module;
    struct map kinds; /* an entry's index is that of growth->kinds */
    struct map steps; /* from a joint and a kind; an entry's index is that of `joints` */
    VEC(struct joint) joints;
};

static bool knows_modules(const struct heap_census *census)
{
    VEC_FOREACH (kind, &census->kinds) {
        if (kind->module)
            return true;
    }
    return false;
}

static uint32_t match_kind(struct matching *matching, const struct heap_kind *kind, size_t side)
{
    struct buf key = {0};
    buf_put(&key, kind->name, strlen(kind->name) + 1);
    buf_put_text(&key, matching->by_module && kind->module ? kind->module : "");
    bool added;
    struct map_entry *entry =
        key.failed ? NULL : map_add(&matching->kinds, key.data, key.size, &added);
    buf_release(&key);
    if (!entry ||
        (added && !VEC_PUSH(&matching->growth->kinds, (struct heap_kind_change){.kind = kind})))
        return HEAP_NONE;
    size_t index = map_index(&matching->kinds, entry);
    heap_amount_add(&matching->growth->kinds.items[index].own[side], kind->own);
    return (uint32_t)index;
}

static uint32_t match_step(struct matching *matching, uint32_t parent, uint32_t kind)
{
    /* The two roots match, whatever they are called. */
    uint64_t key = parent == HEAP_NONE ? UINT64_MAX : (uint64_t)parent << 32 | kind;
    bool added;
    struct map_entry *entry = map_add_u64(&matching->steps, key, &added);
    if (!entry ||
        (added && !VEC_PUSH(&matching->joints, (struct joint){.parent = parent, .kind = kind})))
        return HEAP_NONE;
    return (uint32_t)map_index(&matching->steps, entry);
}

static bool match_side(struct matching *matching, size_t side)
{
    const struct heap_census *census = &matching->sides[side];
    uint32_t *kinds = calloc(census->kinds.count, sizeof *kinds);
    uint32_t *joints = calloc(census->paths.count, sizeof *joints);
    bool ok = kinds && joints;
    for (size_t i = 0; ok && i < census->kinds.count; i++) {
        kinds[i] = match_kind(matching, &census->kinds.items[i], side);
        ok = kinds[i] != HEAP_NONE;
    }
    for (uint32_t i = 0; ok && i < census->paths.count; i++) {
        const struct heap_path *path = &census->paths.items[i];
        joints[i] =
            match_step(matching, i > 0 ? joints[path->parent] : HEAP_NONE, kinds[path->kind]);
        ok = joints[i] != HEAP_NONE;
        if (ok) {
            matching->joints.items[joints[i]].later = i;
            heap_amount_add(&matching->joints.items[joints[i]].own[side], path->own);
        }
    }
    free(kinds);
    free(joints);
    for (size_t i = matching->joints.count; ok && i-- > 0;) {
        struct joint *joint = &matching->joints.items[i];
        heap_amount_add(&joint->below[side], joint->own[side]);
        if (i > 0)
            heap_amount_add(&matching->joints.items[joint->parent].below[side], joint->below[side]);
    }
    return ok;
}

static bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Neither an array nor a part of .NET. A nested type's name has no namespace, but its module has.
 */
static bool is_programs_own(const struct heap_kind *kind)
{
    return kind->name[0] && kind->name[strlen(kind->name) - 1] != ']' &&
           !starts_with(kind->name, "System.") && !starts_with(kind->name, "Microsoft.") &&
           !starts_with(kind->module, "System.") && !starts_with(kind->module, "Microsoft.");
}

/* Objects that only came to be reached by another path are no growth. */
static bool has_grown(const struct matching *matching, const struct joint *joint)
{
    int64_t gain = heap_bytes_gained(joint->own);
    return gain > 0 &&
           heap_bytes_gained(matching->growth->kinds.items[joint->kind].own) >= gain / 2;
}

/* Whether there being more of these objects explains most of what grew under them. */
static bool has_multiplied(const struct matching *matching, const struct joint *joint)
{
    double gain = (double)heap_count_gained(joint->own);
    return gain >= 2 && heap_bytes_gained(joint->below) > 0 && has_grown(matching, joint) &&
           2 * gain / (double)joint->own[1].count >=
               (double)heap_bytes_gained(joint->below) / (double)joint->below[1].bytes;
}

/* A dictionary's nodes or an event's delegates are named after what of the program's they hold. */
static void find_heads(struct matching *matching)
{
    struct joint *joints = matching->joints.items;
    const struct heap_kind_change *kinds = matching->growth->kinds.items;
    for (uint32_t i = 1; i < matching->joints.count; i++) {
        struct joint *joint = &joints[i];
        joint->head = joints[joint->parent].head;
        if (joint->head == 0 && has_multiplied(matching, joint)) {
            joint->head = joint->named = i;
            joints[joint->parent].holds_head = true;
        }
        if (joint->head == 0 || !is_programs_own(kinds[joint->kind].kind))
            continue;
        struct joint *head = &joints[joint->head], *named = &joints[head->named];
        if (2 * heap_count_gained(joint->own) >= heap_count_gained(head->own) &&
            (!is_programs_own(kinds[named->kind].kind) ||
             heap_bytes_gained(joint->below) > heap_bytes_gained(named->below)))
            head->named = i;
    }
}

static uint32_t holder_of(const struct heap_census *census, uint32_t path)
{
    while (path != 0) {
        path = census->paths.items[path].parent;
        const struct heap_kind *kind = &census->kinds.items[census->paths.items[path].kind];
        if (kind->own.count == 0 || is_programs_own(kind))
            break;
    }
    return path;
}

static int compare_leaks(const void *left, const void *right)
{
    const struct heap_leak *a = left, *b = right;
    return a->growth_bytes != b->growth_bytes ? (a->growth_bytes < b->growth_bytes ? 1 : -1)
                                              : (a->path > b->path) - (a->path < b->path);
}

/* A leak is objects that multiplied, or a buffer that grew for another reason than to hold them. */
static bool list_leaks(struct matching *matching)
{
    struct heap_growth *growth = matching->growth;
    for (uint32_t i = 1; i < matching->joints.count; i++) {
        const struct joint *joint = &matching->joints.items[i];
        bool is_head = joint->head == i;
        int64_t gain = heap_bytes_gained(is_head ? joint->below : joint->own);
        if (gain < SMALLEST_LEAK_BYTES ||
            (!is_head && (joint->head != 0 || joint->holds_head || !has_grown(matching, joint))))
            continue;
        const struct joint *named = is_head ? &matching->joints.items[joint->named] : joint;
        struct heap_leak leak = {.path = named->later,
                                 .counts = {named->own[0].count, named->own[1].count},
                                 .growth_bytes = (uint64_t)gain};
        if (!VEC_PUSH(&growth->leaks, leak))
            return false;
    }
    if (growth->leaks.count == 0)
        return true;
    qsort(growth->leaks.items, growth->leaks.count, sizeof *growth->leaks.items, compare_leaks);
    while (growth->leaks.items[growth->leaks.count - 1].growth_bytes <
           growth->leaks.items[0].growth_bytes / LEAST_SHARE_OF_LARGEST)
        growth->leaks.count--;
    VEC_FOREACH (leak, &growth->leaks)
        leak->holder = holder_of(&matching->sides[1], leak->path);
    return true;
}

static int compare_changes(const void *left, const void *right)
{
    const struct heap_kind_change *a = left, *b = right;
    int64_t gain_a = heap_bytes_gained(a->own), gain_b = heap_bytes_gained(b->own);
    return gain_a != gain_b ? (gain_a < gain_b ? 1 : -1) : strcmp(a->kind->name, b->kind->name);
}

bool heap_growth_init(struct heap_growth *growth, const struct heap_census sides[HEAP_SIDES])
{
    struct matching matching = {.growth = growth,
                                .sides = sides,
                                .by_module = knows_modules(&sides[0]) && knows_modules(&sides[1])};
    bool ok = match_side(&matching, 0) && match_side(&matching, 1);
    if (ok)
        find_heads(&matching);
    ok = ok && list_leaks(&matching);
    if (ok && growth->kinds.count > 0)
        qsort(growth->kinds.items, growth->kinds.count, sizeof *growth->kinds.items,
              compare_changes);
    map_release(&matching.kinds);
    map_release(&matching.steps);
    VEC_RELEASE(&matching.joints);
    return ok;
}

void heap_growth_release(struct heap_growth *growth)
{
    VEC_RELEASE(&growth->kinds);
    VEC_RELEASE(&growth->leaks);
}
