#include "agent/code/places.h"

#include "agent/code/await_address.h"
#include "agent/code/code_map.h"
#include "agent/code/finalizer.h"
#include "agent/code/managed_code.h"
#include "agent/code/managed_lookup.h"
#include "agent/code/managed_methods.h"
#include "agent/code/own_runtime.h"
#include "lib/base/ascii.h"
#include "lib/clr/await_states.h"
#include "lib/clr/call_site.h"
#include "lib/clr/code.h"

#define SPREAD UINT64_C(0x9e3779b97f4a7c15)

enum {
    RECENT_BITS = 13,
    RECENT_WAYS = 4,
    MAX_IL_SIZE = 1 << 20,
};

/* No map is kept for each method, as the runtime has them all. Ids are never reused. */
static struct recent {
    uint64_t key; /* a hash of the function's id, the offset and the callee */
    uint32_t distance;
} __attribute__((packed)) recent[1 << RECENT_BITS][RECENT_WAYS];

static struct {
    uint64_t function;
    struct clr_places places;
} last_read;

/* What may be unloaded is remembered only while one method is looked at. */
static struct clr_il_cache lasting_il;
static struct clr_il_cache freeable_il;

static struct clr_il_cache *il_for(const struct managed_code *code)
{
    return code->seen == STILL_LOADED ? &lasting_il : &freeable_il;
}

/* Whether what was just read of the method was its own, and not that of one in its memory since. */
static bool is_still_there(const struct managed_code *code)
{
    uint64_t seen = code->seen;
    if (seen == STILL_LOADED || (code->unloaded == STILL_LOADED && seen >= finalizer_quiet_since()))
        return true;
    if (code->unloaded == STILL_LOADED && seen >= code->settles)
        managed_lookup(code->start, clock_now());
    return code->seen > seen;
}

/* NULL where another try might succeed. */
static const struct clr_places *read_places(const struct managed_code *code)
{
    static const struct clr_places none;
    const struct clr *clr = own_runtime(0);
    if (!clr || code->debug_info == 0 || code->token == 0)
        return &none;
    if (last_read.function == code->id)
        return &last_read.places;
    struct clr_places *places = &last_read.places;
    lasting_il.clr = freeable_il.clr = clr;
    clr_il_cache_release(&freeable_il);
    if (lasting_il.size > MAX_IL_SIZE)
        clr_il_cache_release(&lasting_il);
    own_look_begin();
    clr_places_read(places, clr, code->debug_info, code->kind == CODE_PRECOMPILED);
    clr_inline_tree_mend(il_for(code), places);
    own_look_end();
    if (places->inlined.count > 0 && places->inlined.items[0].method != code->method_id)
        places->spans.count = 0;
    last_read.function = is_still_there(code) ? code->id : 0;
    return last_read.function ? places : NULL;
}

/* 0 without room. */
static uint32_t distance_of(struct managed_code *code, struct known_place place)
{
    uint32_t count = code->place_count;
    for (uint32_t i = 0; i < count; i++)
        if (code->places[i].il == place.il && code->places[i].inlined == place.inlined &&
            code->places[i].in_handler == place.in_handler)
            return i + 1;
    struct known_place *places =
        count + 1 < code->size ? realloc(code->places, (count + 1) * sizeof *places) : NULL;
    if (!places)
        return 0;
    code->places = places;
    places[count] = place;
    return ++code->place_count;
}

static struct clr_callee callee_of(uint64_t function)
{
    struct code_name name;
    if (!managed_methods_describe(function, &name))
        return (struct clr_callee){NULL, true};
    return (struct clr_callee){name.name, has_prefix(name.name, "IL_STUB") ||
                                              has_prefix(name.method.type_name, "System.Runtime")};
}

/* False where another try might succeed. */
static bool find_distance(struct managed_code *code, uint32_t offset, uint64_t callee,
                          uint32_t *distance)
{
    const struct clr_places *places = read_places(code);
    const struct clr_span *span = places ? clr_places_find(places, offset) : NULL;
    if (!span)
        return places != NULL;
    own_look_begin();
    struct clr_span site = callee == CALLEE_NONE
                               ? *span
                               : clr_call_site(il_for(code), places, span, callee_of(callee));
    bool in_handler = clr_code_find(lasting_il.clr, code->start + offset).in_funclet;
    own_look_end();
    if (!is_still_there(code))
        return false;
    *distance = distance_of(code, (struct known_place){site.il, site.inlined, in_handler});
    return true;
}

static uint32_t locate_managed(uint64_t function, uint64_t address, uint64_t callee)
{
    struct managed_code *code = managed_methods_by_id(function);
    /* The cold part of precompiled code lies elsewhere. */
    if (!code || address - code->start >= code->size)
        return 0;
    uint32_t offset = (uint32_t)(address - code->start);
    if (is_await_address(address))
        return offset;
    uint64_t key = (function + offset + callee * SPREAD) * SPREAD;
    struct recent *ways = recent[key >> (64 - RECENT_BITS)];
    for (size_t i = 0; i < RECENT_WAYS; i++)
        if (ways[i].key == key)
            return ways[i].distance;
    uint32_t distance = 0;
    if (find_distance(code, offset, callee, &distance)) {
        memmove(ways + 1, ways, (RECENT_WAYS - 1) * sizeof *ways);
        ways[0] = (struct recent){key, distance};
    }
    return distance;
}

struct code_frame places_locate(uint64_t address, uint64_t time, uint32_t epoch, uint64_t callee)
{
    struct code_frame frame = {0};
    frame.function = code_map_identify_with_offset(address, time, epoch, &frame.distance);
    if (frame.distance == 0)
        frame.distance = locate_managed(frame.function, address, callee);
    return frame;
}

/* An inlined method has no code either, so it is named as one that awaits is. 0 without a name. */
static uint64_t identify_inlined(uint64_t method)
{
    uint64_t address = await_address((struct awaiter){method, AWAIT_STATE_UNKNOWN, false});
    uint64_t function = managed_identify(address, clock_now());
    return managed_methods_by_id(function) ? function : 0;
}

static bool describe_il(const struct managed_code *code, uint32_t distance,
                        struct code_place *place)
{
    const struct known_place *span = &code->places[distance - 1];
    const struct clr_places *places = span->inlined != 0 ? read_places(code) : NULL;
    if (span->inlined != 0 && (!places || span->inlined >= places->inlined.count))
        return false;
    *place = (struct code_place){.kind = span->in_handler ? PLACE_IN_HANDLER : PLACE_IN_IL,
                                 .offset = span->il};
    bool is_whole = true;
    for (uint32_t index = span->inlined; index != 0;) {
        const struct clr_inlined *inlined = &places->inlined.items[index];
        uint64_t function = identify_inlined(inlined->method);
        is_whole = is_whole && function != 0 && place->inlined_count < PLACE_MAX_INLINED;
        if (is_whole) {
            place->inlined[place->inlined_count].function = function;
            place->inlined[place->inlined_count++].offset = place->offset;
        }
        place->offset = inlined->call;
        index = inlined->caller;
    }
    if (!is_whole || (span->inlined != 0 && !is_still_there(code)))
        place->inlined_count = 0;
    return true;
}

/* Each chunk asks again, so a known place keeps the state as `il`, and its number as `inlined`. */
static int32_t await_number(struct managed_code *code, int32_t state)
{
    for (uint32_t i = 0; i < code->place_count; i++)
        if (code->places[i].il == state)
            return (int32_t)code->places[i].inlined;
    const struct clr *clr = own_runtime(0);
    own_look_begin();
    int32_t number = clr ? clr_await_number(clr, code->method_id, state) : state;
    own_look_end();
    distance_of(code, (struct known_place){.il = state, .inlined = (uint32_t)number});
    return number;
}

bool places_describe(struct code_frame frame, struct code_place *place)
{
    struct managed_code *code = managed_methods_by_id(frame.function);
    if (!code)
        *place = (struct code_place){.kind = PLACE_NATIVE, .offset = PLACE_NO_OFFSET};
    else if (is_await_address(code->start))
        *place = (struct code_place){.kind = PLACE_AWAIT,
                                     .offset = await_number(code, (int32_t)frame.distance - 1)};
    else
        return describe_il(code, (uint32_t)frame.distance, place);
    return true;
}
