#include "lib/clr/call_site.h"

#define MAX_DESCENT 4
#define NONE UINT32_MAX

/* An offset in one of the methods. */
struct site {
    uint32_t inlined;
    int32_t il;
};

struct search {
    struct clr_il_cache *cache;
    const struct clr_places *places;
    uint32_t wanted; /* a name, or 0 */
    bool has_failed;
    /* Each is the innermost site through which all such calls go. */
    struct site named;
    struct site possible; /* indirect, or where a guess at the type was inlined */
};

/* What some IL has, apart from its inlined calls. */
struct finds {
    bool calls;
    bool may_call_native;
    bool needs_runtime;
    int32_t only_runtime_call; /* its offset, where there is exactly one */
};

static struct site step_out(const struct clr_places *places, struct site from)
{
    const struct clr_inlined *inlined = &places->inlined.items[from.inlined];
    return (struct site){inlined->caller, inlined->call};
}

static void meet(const struct clr_places *places, struct site *all, struct site one)
{
    if (all->inlined == NONE)
        *all = one;
    while (all->inlined != one.inlined) {
        struct site *inner = all->inlined > one.inlined ? all : &one;
        *inner = step_out(places, *inner);
    }
}

/* The first method that was inlined from `from` on, before `end`; or NONE. */
static uint32_t find_inlined(const struct clr_places *places, struct site from, uint32_t end)
{
    for (uint32_t i = from.inlined + 1; i < places->inlined.count; i++) {
        const struct clr_inlined *inlined = &places->inlined.items[i];
        if (inlined->caller == from.inlined && inlined->call >= from.il &&
            (uint32_t)inlined->call < end)
            return i;
    }
    return NONE;
}

/* Where the next statement of the same method begins, or NONE. */
static uint32_t next_statement(const struct clr_places *places, struct site from)
{
    uint32_t next = NONE;
    VEC_FOREACH (span, &places->spans)
        if (span->inlined == from.inlined && span->il > from.il && from.il != CLR_NO_IL)
            next = MIN(next, (uint32_t)span->il);
    return next;
}

/* NOLINTNEXTLINE(misc-no-recursion): into what was inlined there, as far as MAX_DESCENT */
static struct finds scan(struct search *search, struct site from, uint32_t end, bool after_call,
                         unsigned depth)
{
    const struct clr_places *places = search->places;
    const struct clr_il *il = clr_il_of(search->cache, places->inlined.items[from.inlined].method);
    search->has_failed |= !il->is_read;
    struct finds finds = {0};
    for (const struct clr_call *call = il->calls; call < il->calls + il->count; call++) {
        struct site site = {from.inlined, (int32_t)call->offset};
        if (site.il < from.il || call->offset >= end)
            continue;
        uint32_t inlined = find_inlined(places, site, call->offset + 1);
        bool is_named = call->name == search->wanted;
        if (search->wanted && (is_named || call->is_indirect))
            meet(places, is_named && inlined == NONE ? &search->named : &search->possible, site);
        if (after_call && site.il == from.il)
            continue;
        finds.calls |= inlined == NONE;
        finds.may_call_native |= inlined == NONE && !call->has_il;
        if (call->needs_runtime)
            finds.only_runtime_call = finds.needs_runtime ? CLR_NO_IL : site.il;
        finds.needs_runtime |= call->needs_runtime;
        if (inlined != NONE && depth < MAX_DESCENT)
            finds.calls |= scan(search, (struct site){inlined, 0}, NONE, false, depth + 1).calls;
    }
    return finds;
}

static struct finds scan_statement(struct search *search, struct site from, bool after_call)
{
    return scan(search, from, next_statement(search->places, from), after_call, 0);
}

/*
 * The statement's own if it can leave managed code, unless one further out may be running. Only
 * the last code of an inlined method is followed by what remains of its caller's statement.
 */
static struct site find_helper_call(struct search *search, const struct clr_span *span)
{
    const struct clr_places *places = search->places;
    uint32_t next = span + 1 < places->spans.items + places->spans.count ? span[1].inlined : 0;
    struct site at = {span->inlined, span->il};
    struct finds own = scan_statement(search, at, false);
    struct site site = own.needs_runtime || own.may_call_native ? at : (struct site){NONE, 0};
    if (at.il == CLR_NO_IL && own.needs_runtime)
        site.il = own.only_runtime_call;
    while (!clr_inline_tree_holds(places, at.inlined, next)) {
        at = step_out(places, at);
        struct finds rest = scan_statement(search, at, true);
        if (rest.needs_runtime || (rest.calls && !own.needs_runtime))
            site = at;
    }
    return site;
}

static struct site find_named_call(struct search *search, struct site at)
{
    scan_statement(search, at, false);
    while (at.inlined != 0) {
        at = step_out(search->places, at);
        scan_statement(search, at, true);
    }
    return search->named.inlined != NONE ? search->named : search->possible;
}

struct clr_span clr_call_site(struct clr_il_cache *cache, const struct clr_places *places,
                              const struct clr_span *span, struct clr_callee callee)
{
    struct site told = {span->inlined, span->il};
    if (told.inlined == 0 && find_inlined(places, told, next_statement(places, told)) == NONE)
        return *span;
    struct search search = {cache, places, callee.name ? clr_il_name(callee.name) : 0,
                            .named = {NONE, 0}, .possible = {NONE, 0}};
    struct site site = callee.name ? find_named_call(&search, told) : search.named;
    search.wanted = 0;
    if (search.named.inlined == NONE && callee.may_be_helper)
        site = find_helper_call(&search, span);
    if (site.inlined == NONE || search.has_failed)
        for (site = told; site.inlined != 0;)
            site = step_out(places, site);
    return (struct clr_span){span->begin, site.il, site.inlined};
}
