#include "agent/code/managed_lookup.h"

#include <inttypes.h>

#include "agent/code/await_address.h"
#include "agent/code/finalizer.h"
#include "agent/code/managed_image.h"
#include "agent/code/managed_methods.h"
#include "agent/code/managed_pdbs.h"
#include "agent/code/own_runtime.h"
#include "lib/base/clock.h"
#include "lib/clr/code.h"
#include "lib/clr/method.h"

/*
 * Between two looks that find the same, another method may have come and gone. So it settles only
 * after a while, and a long one where its name has been at its address before.
 */
#define SETTLING_NS NS_PER_S
#define SETTLING_AGAIN_NS (60 * NS_PER_S)
/* A method that no stack has any more is looked at now and then, so that its end is noticed. */
#define RECHECK_NS (30 * NS_PER_S)
#define RECHECKS_PER_ROUND 32
/*
 * To free a dynamic method that is running takes a finalizer, a collection and another finalizer.
 * One that a look found may be dead already, so one more turn makes room for such a method.
 */
#define TURNS_TO_FREE 2
#define TURNS_TO_COME_AND_GO (1 + TURNS_TO_FREE)
#define CHURN_ENDS 3
#define CHURN_NS (60 * NS_PER_S)
/* The runtime reserves address space in blocks, and may use one again for code that stays. */
#define BLOCK_SHIFT 16
#define BLOCKS_PER_WORD 64

static struct {
    struct clr_method method;
    VEC(struct managed_code *) freeable;
    struct map freeable_blocks; /* a bit for each block that has had such code */
    uint64_t unreadable;        /* an address that is tried once more before the runtime fails */
    uint32_t early_ends; /* of methods that had not settled, with no long pause between them */
    uint64_t last_early_end;
} lookup;

static bool was_freeable(uint64_t address, bool is_freeable)
{
    uint64_t block = address >> BLOCK_SHIFT;
    uint64_t bit = UINT64_C(1) << block % BLOCKS_PER_WORD;
    struct map_entry *entry =
        is_freeable ? map_add_u64(&lookup.freeable_blocks, block / BLOCKS_PER_WORD, NULL)
                    : map_find_u64(&lookup.freeable_blocks, block / BLOCKS_PER_WORD);
    if (entry && is_freeable)
        entry->value |= bit;
    return is_freeable || (entry && (entry->value & bit));
}

static bool read_method(const struct clr *clr, struct clr_code code, struct method_event *event)
{
    struct clr_method *method = &lookup.method;
    if (code.method == 0 || !clr_method_read(method, clr, code.method))
        return false;
    bool is_compiled = code.kind == CLR_CODE_COMPILED;
    *event = (struct method_event){
        .start = code.start,
        .size = code.size,
        .kind = is_compiled ? CODE_JIT : CODE_PRECOMPILED,
        .method_id = code.method,
        /* The id of a module that is unloaded can become another's. */
        .module_id = code.freeable ? managed_pdbs_keep(clr, method) : method->module,
        .debug_info = code.debug_info,
        .token = method->token,
        .flags = (is_compiled ? METHOD_JITTED : 0U) | (method->token ? 0U : METHOD_DYNAMIC),
        .type_name = buf_text(&method->type),
        .name = buf_text(&method->name),
        .signature = buf_text(&method->signature),
        .module_path = buf_text(&method->path),
    };
    return true;
}

/* An assembly, with the runtime's stubs for it, can go in one turn of the finalizer. */
static bool is_emitted(const struct method_event *event)
{
    return event && (event->flags & METHOD_DYNAMIC) && !strstr(event->name, "IL_STUB");
}

/* Since when the finalizer has had fewer than `turns`; for other code than emitted, none. */
static uint64_t safe_since(const struct method_event *event, unsigned turns)
{
    return is_emitted(event) ? finalizer_brief_since(turns - 1) : finalizer_quiet_since();
}

/* `event` is what was at the address at `now`, or NULL. Returns whether the method lives on. */
static bool confirm(struct managed_code *known, const struct method_event *event, uint64_t now)
{
    uint64_t quiet_since = safe_since(event, TURNS_TO_COME_AND_GO);
    bool is_same = event && managed_methods_is(known, event);
    if (is_same && (known->seen >= quiet_since || now >= known->settles)) {
        known->seen = now;
        return true;
    }
    if (!is_same && known->seen < known->settles) {
        lookup.early_ends = now < lookup.last_early_end + CHURN_NS ? lookup.early_ends + 1 : 1;
        lookup.last_early_end = now;
    }
    managed_methods_end(known);
    return false;
}

static void take_freeable(uint64_t address, struct method_event *event, uint64_t now)
{
    uint64_t quiet_since = safe_since(event, TURNS_TO_FREE);
    struct managed_code *known = managed_methods_find_freeable(address);
    if ((known && confirm(known, event, now)) || !event || quiet_since > now ||
        !VEC_RESERVE(&lookup.freeable, 1))
        return;
    uint64_t settles =
        known && managed_methods_is(known, event)
            ? known->settles
            : now + (managed_methods_has_had(event) ? SETTLING_AGAIN_NS : SETTLING_NS);
    event->time = quiet_since;
    struct managed_code *code = managed_methods_add(event);
    if (!code)
        return;
    code->seen = now;
    code->settles = settles;
    lookup.freeable.items[lookup.freeable.count++] = code;
}

static void take_lasting(struct method_event *event, uint64_t now)
{
    if (was_freeable(event->start, false))
        event->time = finalizer_quiet_since();
    event->time = MIN(event->time, now);
    const struct managed_code *known = managed_methods_find(event->start, now, true);
    if (!known || !managed_methods_is(known, event))
        managed_methods_add(event);
}

static bool is_of_method(struct clr_code code)
{
    return code.kind != CLR_CODE_NONE && code.kind != CLR_CODE_STUB;
}

/* What cannot be read has been unloaded. */
static struct clr_code find_awaiting(const struct clr *clr, uint64_t address)
{
    uint64_t method = awaiter_at(address).method;
    bool is_read = clr_method_read(&lookup.method, clr, method);
    return (struct clr_code){.kind = CLR_CODE_COMPILED,
                             .freeable = !is_read || lookup.method.collectible,
                             .start = address - address % AWAIT_RANGE_SIZE,
                             .size = AWAIT_RANGE_SIZE,
                             .method = method};
}

enum lookup_finding managed_lookup(uint64_t address, uint64_t time)
{
    const struct clr *clr = own_runtime(time);
    if (!clr)
        return LOOKUP_NOTHING;
    uint64_t now = clock_now();
    own_look_begin();
    struct clr_code code =
        is_await_address(address) ? find_awaiting(clr, address) : clr_code_find(clr, address);
    if (code.image != 0)
        managed_images_add(code.image);
    struct method_event event;
    bool is_named = read_method(clr, code, &event);
    own_look_end();
    if (was_freeable(address, code.freeable))
        take_freeable(address, is_named && code.freeable ? &event : NULL, now);
    if (code.freeable)
        return LOOKUP_METHOD;
    if (!is_of_method(code))
        return code.kind == CLR_CODE_STUB ? LOOKUP_STUB : LOOKUP_NOTHING;
    if (is_named)
        take_lasting(&event, now);
    else if (!is_await_address(address))
        lookup.unreadable = address;
    return LOOKUP_METHOD;
}

uint64_t managed_lookup_stub(uint64_t address, uint64_t time)
{
    const struct clr *clr = own_runtime(time);
    own_look_begin();
    struct clr_code code = clr ? clr_code_find(clr, address) : (struct clr_code){0};
    own_look_end();
    return selftrace_stub_address(code.kind == CLR_CODE_STUB ? code.stub : SELFTRACE_STUB_UNKNOWN);
}

bool managed_lookup_sees_churn(void)
{
    return lookup.early_ends >= CHURN_ENDS && clock_now() < lookup.last_early_end + CHURN_NS;
}

/* A first failure may have been a look at what the runtime was writing. */
static void retry_unreadable(const struct clr *clr)
{
    struct method_event event;
    struct clr_code code = clr_code_find(clr, lookup.unreadable);
    struct error error;
    if (is_of_method(code) && !code.freeable && !read_method(clr, code, &event)) {
        error_set(&error, "its method at 0x%" PRIx64 " cannot be read", lookup.unreadable);
        own_runtime_distrust(&error);
    }
    lookup.unreadable = 0;
}

void managed_lookup_refresh(void)
{
    if (lookup.unreadable != 0)
        retry_unreadable(own_runtime(0));
    finalizer_brief_since(0);
    uint64_t now = clock_now();
    uint64_t quiet_since = finalizer_quiet_since();
    for (size_t i = 0, rechecks = 0; i < lookup.freeable.count; i++) {
        struct managed_code *code = lookup.freeable.items[i];
        if (code->unloaded != STILL_LOADED)
            continue;
        if (code->seen >= quiet_since)
            code->seen = MAX(code->seen, now);
        else if ((code->seen < code->settles || code->seen + RECHECK_NS < now) &&
                 rechecks++ < RECHECKS_PER_ROUND)
            managed_lookup(code->start, now);
    }
    size_t kept = 0;
    VEC_FOREACH (code, &lookup.freeable)
        if ((*code)->unloaded == STILL_LOADED)
            lookup.freeable.items[kept++] = *code;
    lookup.freeable.count = kept;
}

void managed_lookup_release(void)
{
    VEC_FOREACH (code, &lookup.freeable)
        managed_methods_end(*code);
    clr_method_release(&lookup.method);
    VEC_RELEASE(&lookup.freeable);
    map_release(&lookup.freeable_blocks);
    lookup.unreadable = 0;
}
