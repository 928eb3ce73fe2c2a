#include "lib/clr/activity.h"

#include "lib/clr/object.h"
#include "lib/clr/type.h"

#define MAX_THREADS 8192
#define MAX_PARENTS 32
#define MAX_LOCALS 256
#define MAX_SMALL_MAP 80 /* the size of an object with four keys and values */
/* ThreadStore::m_HoldingThread and m_holderthreadid, from the count of threads on. */
#define LOCK_THREAD 32
#define LOCK_HOLDER 40
#define NO_HOLDER UINT64_C(0xcdcdcdcdcdcdcdcd) /* of .NET 11; before, it is 0 */
#define ID_DIGITS 16

static uint64_t read_field(struct clr_scene *scene, uint64_t address, enum clr_field field)
{
    return clr_peek(scene, address + scene->clr->layout.at[field], sizeof address);
}

static uint64_t find_store(struct clr_scene *scene)
{
    return clr_peek(scene, scene->clr->layout.threads, sizeof(uint64_t));
}

uint64_t clr_thread_find(struct clr_scene *scene, uint32_t os_id, bool is_expected)
{
    struct clr_shape known;
    if (!clr_recall(scene, CLR_MEMO_THREAD, os_id, &known))
        known = (struct clr_shape){0};
    if (known.type != 0 && read_field(scene, known.type, CLR_THREAD_OS_ID) == os_id)
        return known.type;
    uint16_t misses = known.at[0];
    known = (struct clr_shape){.at = {(uint16_t)(misses + 1)}};
    if (is_expected || (misses & (misses - 1)) == 0) {
        const uint32_t *at = scene->clr->layout.at;
        uint64_t within = at[CLR_THREAD_OBJECT] == CLR_NO_FIELD ? at[CLR_THREAD_NEXT] : 0;
        uint64_t link = read_field(scene, find_store(scene), CLR_THREADS_FIRST);
        for (unsigned i = 0; i < MAX_THREADS && link != 0; i++) {
            /* The newest is the last, and one that has ended may have had the same id. */
            if (read_field(scene, link - within, CLR_THREAD_OS_ID) == os_id)
                known.type = link - within;
            link = read_field(scene, link - within, CLR_THREAD_NEXT);
        }
    }
    clr_remember(scene, CLR_MEMO_THREAD, os_id, known);
    return known.type;
}

/* Whoever stops the threads holds the lock of their list until they run again. */
bool clr_is_collecting(struct clr_scene *scene)
{
    uint64_t holder = read_field(scene, find_store(scene) + LOCK_HOLDER, CLR_THREADS_COUNT);
    return holder != 0 && holder != NO_HOLDER;
}

bool clr_thread_holds_heap(struct clr_scene *scene, uint64_t thread)
{
    uint64_t flag = thread + scene->clr->layout.at[CLR_THREAD_IS_COOPERATIVE];
    return clr_peek(scene, flag, sizeof(uint32_t)) == 1 &&
           read_field(scene, find_store(scene) + LOCK_THREAD, CLR_THREADS_COUNT) != thread;
}

/* Of 16 hex digits for each number. A string that is not there gives zeros. */
static bool read_id(struct clr_scene *scene, uint64_t string, uint64_t *numbers, size_t count)
{
    struct {
        uint32_t length;
        uint16_t units[2 * ID_DIGITS];
    } text;
    struct clr_reader reader = {.target = scene->target};
    if (string == 0)
        return true;
    clr_read(&reader, string + CLR_OBJECT_LENGTH, &text,
             sizeof text.length + count * ID_DIGITS * 2);
    clr_require(&reader, text.length == count * ID_DIGITS);
    for (size_t i = 0; i < count * ID_DIGITS; i++) {
        unsigned digit = text.units[i] - (unsigned)'0';
        unsigned letter = text.units[i] - (unsigned)'a';
        clr_require(&reader, digit < 10 || letter < 6);
        numbers[i / ID_DIGITS] = numbers[i / ID_DIGITS] << 4 | (digit < 10 ? digit : letter + 10);
    }
    return !reader.failed;
}

struct search {
    struct clr_scene *scene;
    uint64_t activity;
    bool is_in_doubt; /* as where the program keeps another one in an AsyncLocal of its own */
};

static void look_at(struct search *search, uint64_t address)
{
    uint64_t object = clr_peek(search->scene, address, sizeof object);
    if (clr_shape_of(search->scene, object).role != CLR_ROLE_ACTIVITY)
        return;
    search->is_in_doubt |= search->activity != 0 && search->activity != object;
    search->activity = object;
}

/* A small map has its keys and values as fields. An item of a table starts with the two. */
static void search_map(struct search *search, uint64_t map)
{
    struct clr_scene *scene = search->scene;
    struct clr_reader reader = {.target = scene->target};
    uint64_t type = clr_object_type(&reader, map);
    struct clr_shape shape = clr_shape_of_type(scene, type);
    if (shape.role != CLR_ROLE_TABLE) {
        uint32_t size = clr_u32(&reader, type + scene->clr->layout.at[CLR_TYPE_BASE_SIZE]);
        clr_require(&reader, size <= MAX_SMALL_MAP);
        for (uint32_t at = CLR_OBJECT_HEADER; at + CLR_OBJECT_HEADER < size && !reader.failed;
             at += sizeof map)
            look_at(search, map + at);
    } else {
        uint64_t array = clr_slot(scene, map, shape, CLR_NEXT);
        uint64_t count = clr_object_length(&reader, array);
        uint64_t size = clr_type_item_size(scene->clr, &reader, clr_object_type(&reader, array));
        for (uint64_t i = 0; i < count && clr_require(&reader, i < MAX_LOCALS); i++)
            look_at(search, array + CLR_ARRAY_ITEMS + i * size + sizeof map);
    }
    search->is_in_doubt |= reader.failed;
}

enum clr_finding clr_thread_activity(struct clr_scene *scene, uint64_t thread,
                                     struct clr_activity *activity)
{
    static const uint8_t way[] = {CLR_ROLE_THREAD, CLR_ROLE_FLOW};
    *activity = (struct clr_activity){0};
    /* The handle of its managed object follows its id. */
    uint64_t handle = read_field(scene, thread + sizeof handle, CLR_THREAD_OS_ID);
    uint64_t object = clr_peek(scene, handle, sizeof object);
    for (size_t i = 0; i < COUNT_OF(way) && object != 0; i++) {
        struct clr_shape shape = clr_shape_of(scene, object);
        if (shape.role != way[i])
            return CLR_UNREAD;
        object = clr_slot(scene, object, shape, CLR_NEXT);
    }
    struct search search = {.scene = scene};
    if (object != 0)
        search_map(&search, object);
    if (search.is_in_doubt || search.activity == 0)
        return search.is_in_doubt || (object != 0 && scene->is_unsure) ? CLR_UNREAD : CLR_ABSENT;
    struct clr_shape shape = clr_shape_of(scene, search.activity);
    uint64_t trace = clr_slot(scene, search.activity, shape, CLR_NEXT);
    uint64_t span = clr_slot(scene, search.activity, shape, CLR_SECOND);
    struct clr_activity read = {.object = search.activity};
    if (shape.role != CLR_ROLE_ACTIVITY || !read_id(scene, trace, read.trace_id, 2) ||
        !read_id(scene, span, &read.span_id, 1))
        return CLR_UNREAD;
    *activity = read;
    return CLR_FOUND;
}

static bool is_requests_name(struct clr_scene *scene, uint64_t string)
{
    static const char name[] = "Microsoft.AspNetCore.Hosting.HttpRequestIn";
    uint16_t units[sizeof name];
    struct clr_reader reader = {.target = scene->target};
    if (clr_peek(scene, string + CLR_OBJECT_LENGTH, sizeof(uint32_t)) != sizeof name - 1)
        return false;
    clr_read(&reader, string + CLR_STRING_UNITS, units, sizeof units);
    for (size_t i = 0; i < sizeof name; i++)
        clr_require(&reader, units[i] == name[i]);
    return !reader.failed;
}

bool clr_activity_is_request(struct clr_scene *scene, const struct clr_activity *activity,
                             uint64_t *span_id)
{
    uint64_t object = activity->object;
    for (unsigned i = 0; i < MAX_PARENTS; i++) {
        struct clr_shape shape = clr_shape_of(scene, object);
        if (shape.role != CLR_ROLE_ACTIVITY)
            return false;
        if (is_requests_name(scene, clr_slot(scene, object, shape, CLR_THIRD))) {
            uint64_t id = 0;
            if (read_id(scene, clr_slot(scene, object, shape, CLR_SECOND), &id, 1))
                *span_id = id;
            return true;
        }
        object = clr_slot(scene, object, shape, CLR_FOURTH);
    }
    return true;
}
