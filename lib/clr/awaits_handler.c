#include "lib/clr/awaits.h"

#include "lib/clr/object.h"

#define MAX_HOPS 256
#define MAX_LISTED 8
#define MAX_CONTINUATION 512

/* Work that several await is no one caller's. */
static uint64_t only_item(struct clr_chain *chain, struct clr_scene *scene, struct clr_shape list)
{
    uint64_t items = clr_slot(scene, chain->next, list, CLR_NEXT);
    uint64_t count = clr_peek(scene, chain->next + list.at[CLR_SECOND], sizeof(uint32_t));
    uint64_t only = 0;
    bool is_cut =
        count > MAX_LISTED || count > clr_peek(scene, items + CLR_OBJECT_LENGTH, sizeof(uint32_t));
    for (uint64_t i = 0; i < count && !is_cut; i++) {
        uint64_t item = clr_peek(scene, items + CLR_ARRAY_ITEMS + i * sizeof item, sizeof item);
        is_cut = only != 0 && item != 0;
        only |= item;
    }
    chain->end = is_cut ? CLR_END_CUT : CLR_END_OPEN;
    return is_cut ? 0 : only;
}

/* Takes any address. A module that only this needs leaves no doubt about the sample. */
static void take_tally(struct clr_scene *scene, uint64_t application)
{
    bool was_unsure = scene->is_unsure;
    uint64_t object = application;
    for (unsigned role = CLR_ROLE_APPLICATION; role <= CLR_ROLE_TALLY; role++) {
        struct clr_shape shape = clr_shape_of(scene, object);
        if (shape.role != role)
            break;
        if (role == CLR_ROLE_TALLY)
            scene->cast->tally = object;
        else
            object = clr_slot(scene, object, shape, CLR_NEXT);
    }
    scene->is_unsure = was_unsure;
}

/* A collection may move it at any time, and the next reader then finds it again. */
bool clr_requests_begun(struct clr_scene *scene, uint64_t *count)
{
    uint64_t object = scene->cast->tally;
    struct clr_shape shape = clr_shape_of(scene, object);
    *count = clr_slot(scene, object, shape, CLR_NEXT);
    return shape.role == CLR_ROLE_TALLY && clr_shape_of(scene, object).role == CLR_ROLE_TALLY;
}

uint64_t clr_server_request(struct clr_scene *scene, uint64_t machine, struct clr_shape fields)
{
    if (scene->cast->wants_tally)
        take_tally(scene, clr_slot(scene, machine, fields, CLR_FOURTH));
    return clr_slot(scene, machine, fields, CLR_THIRD);
}

static uint64_t task_of_source(struct clr_scene *scene, uint64_t source)
{
    struct clr_shape shape = clr_shape_of(scene, source);
    return shape.role == CLR_ROLE_SOURCE ? clr_slot(scene, source, shape, CLR_NEXT) : 0;
}

static bool take_box(struct clr_chain *chain, struct clr_scene *scene, struct clr_shape shape,
                     struct clr_awaiter *awaiter)
{
    uint64_t box = chain->next;
    uint64_t machine = box + shape.at[CLR_SECOND];
    chain->next = clr_slot(scene, box, shape, CLR_NEXT);
    if (shape.traits & CLR_TRAIT_CLASS) {
        machine = clr_peek(scene, machine, sizeof machine);
        shape.type = clr_peek(scene, machine, sizeof shape.type) & ~UINT64_C(7);
    }
    struct clr_shape fields = clr_shape_of_machine(scene, shape.type);
    if (fields.type == 0) {
        *chain = (struct clr_chain){.end = CLR_END_CUT};
        return false;
    }
    *awaiter = (struct clr_awaiter){.machine = fields.type, .state = CLR_STATE_UNKNOWN};
    if (fields.role != CLR_ROLE_NONE)
        awaiter->state = (int32_t)clr_peek(scene, machine + fields.at[CLR_NEXT], sizeof(int32_t));
    if (fields.role == CLR_ROLE_ITERATOR)
        chain->next = clr_slot(scene, machine + CLR_SOURCE_AWAITER, fields, CLR_THIRD);
    if (fields.role == CLR_ROLE_WORKER) /* nobody awaits it: the last one completes their task */
        chain->next = task_of_source(scene, clr_slot(scene, machine, fields, CLR_THIRD));
    if (fields.role == CLR_ROLE_SERVER)
        *chain = (struct clr_chain){.request = clr_server_request(scene, machine, fields),
                                    .end = CLR_END_SERVER};
    if (fields.role == CLR_ROLE_SERVICE)
        *chain = (struct clr_chain){.end = CLR_END_SERVICE};
    return true;
}

/* A continuation's fields have no names. */
static uint64_t find_request(struct clr_scene *scene, uint64_t continuation)
{
    uint64_t type = clr_peek(scene, continuation, sizeof type);
    uint64_t size = clr_peek(scene, type + scene->clr->layout.at[CLR_TYPE_BASE_SIZE], 4);
    size = MIN(size, MAX_CONTINUATION);
    uint64_t request = 0;
    bool wants_tally = scene->cast->wants_tally;
    for (uint64_t at = CLR_CONTINUATION_DATA;
         at + CLR_OBJECT_HEADER < size && (request == 0 || wants_tally); at += sizeof at) {
        uint64_t word = clr_peek(scene, continuation + at, sizeof word);
        if (request == 0 && clr_shape_of(scene, word).role == CLR_ROLE_REQUEST)
            request = word;
        else if (wants_tally)
            take_tally(scene, word);
    }
    return request;
}

static bool take_continuation(struct clr_chain *chain, struct clr_scene *scene,
                              struct clr_awaiter *awaiter)
{
    uint64_t own = chain->continuation;
    if (clr_shape_of(scene, own).role != CLR_ROLE_CONTINUATION) {
        *chain = (struct clr_chain){.end = CLR_END_CUT};
        return false;
    }
    chain->continuation = clr_peek(scene, own + CLR_CONTINUATION_NEXT, sizeof own);
    uint64_t resume = clr_peek(scene, own + CLR_CONTINUATION_RESUME, sizeof resume);
    *awaiter =
        (struct clr_awaiter){.address = clr_peek(scene, resume + CLR_RESUME_ADDRESS, sizeof own),
                             .state = CLR_STATE_UNKNOWN};
    if (awaiter->address != 0 &&
        clr_shape_of_code(scene, awaiter->address).landmark == CLR_LANDMARK_SERVER) {
        uint64_t request = find_request(scene, own);
        *chain = (struct clr_chain){.request = request, .end = CLR_END_SERVER};
    }
    return awaiter->address != 0;
}

bool clr_chain_next(struct clr_chain *chain, struct clr_scene *scene, struct clr_awaiter *awaiter)
{
    while ((chain->next | chain->continuation) != 0 && chain->hops++ < MAX_HOPS) {
        if (chain->continuation != 0) {
            if (take_continuation(chain, scene, awaiter))
                return true;
            continue;
        }
        struct clr_shape shape = clr_shape_of(scene, chain->next);
        if (shape.role == CLR_ROLE_BOX)
            return take_box(chain, scene, shape, awaiter);
        if (shape.role == CLR_ROLE_WAITER) {
            *chain = (struct clr_chain){.end = CLR_END_WAITER};
            break;
        }
        if (shape.role == CLR_ROLE_DISPATCHER)
            chain->continuation = clr_slot(scene, chain->next, shape, CLR_SECOND);
        if (shape.role == CLR_ROLE_LIST)
            chain->next = only_item(chain, scene, shape);
        else if (shape.role == CLR_ROLE_LINK || chain->continuation != 0 ||
                 (shape.role == CLR_ROLE_CONTINUATION && shape.at[CLR_NEXT] != 0))
            chain->next = clr_slot(scene, chain->next, shape, CLR_NEXT);
        else
            break;
    }
    if ((chain->next | chain->continuation) != 0)
        *chain = (struct clr_chain){.end = CLR_END_CUT};
    return false;
}

struct clr_chain clr_chain_after(struct clr_scene *scene, uint64_t task)
{
    struct clr_shape shape = clr_shape_of(scene, task);
    struct clr_chain chain = {.next = task};
    if (shape.role == CLR_ROLE_BOX)
        take_box(&chain, scene, shape, &(struct clr_awaiter){0});
    else if (shape.role == CLR_ROLE_DISPATCHER)
        chain.next = clr_slot(scene, task, shape, CLR_NEXT);
    return chain;
}

/* Kestrel's enum. A client may make up any other method, so they share a name, as in OpenTelemetry.
 */
static const char methods[][8] = {"GET",   "PUT",   "DELETE",  "POST",    "HEAD",
                                  "TRACE", "PATCH", "CONNECT", "OPTIONS", "_OTHER"};

enum clr_finding clr_request_route(struct clr_scene *scene, uint64_t request, uint16_t *units,
                                   size_t *count)
{
    static const uint8_t way[] = {CLR_ROLE_REQUEST, CLR_ROLE_ENDPOINT, CLR_ROLE_PATTERN};
    size_t room = *count;
    *count = 0;
    uint64_t method = 0;
    uint64_t object = request;
    for (size_t i = 0; i < COUNT_OF(way); i++) {
        struct clr_shape shape = clr_shape_of(scene, object);
        if (shape.role != way[i]) /* routing has not run, or has found no route */
            return way[i] == CLR_ROLE_ENDPOINT && !scene->is_unsure ? CLR_ABSENT : CLR_UNREAD;
        if (way[i] == CLR_ROLE_REQUEST)
            method = clr_peek(scene, object + shape.at[CLR_SECOND], 1);
        object = clr_slot(scene, object, shape, CLR_NEXT);
    }
    struct clr_reader reader = {.target = scene->target};
    size_t length = object != 0 ? clr_object_length(&reader, object) : room;
    if (length + sizeof *methods + 1 > room)
        return CLR_UNREAD;
    size_t start = 0;
    for (const char *at = methods[MIN(method, COUNT_OF(methods) - 1)]; *at; at++)
        units[start++] = (uint16_t)*at;
    units[start++] = ' ';
    if (length == 0 || clr_u16(&reader, object + CLR_STRING_UNITS) != '/')
        units[start++] = '/';
    if (length > 0)
        clr_read(&reader, object + CLR_STRING_UNITS, units + start, length * sizeof *units);
    *count = reader.failed ? 0 : start + length;
    return reader.failed ? CLR_UNREAD : CLR_FOUND;
}
