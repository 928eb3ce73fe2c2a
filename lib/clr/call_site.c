#include "lib/clr/call_site.h"

#include "lib/clr/il.h"

#define MAX_DESCENT 4
#define NONE UINT32_MAX

/* What all the calls that were found have in common: the innermost method, and a call in it. */
struct meeting {
    uint32_t inlined;
    int32_t il;
};

struct search {
    const struct clr *clr;
    const struct clr_places *places;
    struct clr_reader reader;
    const char *wanted;
    struct buf name;
    struct meeting named;
    struct meeting possible; /* through a pointer, or where a guess at the type was inlined */
};

/* What some IL has, apart from its inlined calls. */
struct finds {
    bool calls;
    bool needs_runtime;
};

/* An explicit implementation has its interface's name first. */
static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static struct meeting step_out(const struct clr_places *places, struct meeting from)
{
    const struct clr_inlined *inlined = &places->inlined.items[from.inlined];
    return (struct meeting){inlined->caller, inlined->call};
}

static void meet(const struct clr_places *places, struct meeting *all, struct meeting one)
{
    if (all->inlined == NONE)
        *all = one;
    while (all->inlined != one.inlined) {
        struct meeting *inner = all->inlined > one.inlined ? all : &one;
        *inner = step_out(places, *inner);
    }
}

static uint32_t inlined_at(const struct clr_places *places, uint32_t caller, uint32_t offset)
{
    for (uint32_t i = caller + 1; i < places->inlined.count; i++)
        if (places->inlined.items[i].caller == caller &&
            places->inlined.items[i].call == (int32_t)offset)
            return i;
    return NONE;
}

static bool is_inside(const struct clr_places *places, uint32_t inner, uint32_t outer)
{
    while (inner > outer)
        inner = places->inlined.items[inner].caller;
    return inner == outer;
}

/* Where the next statement of the same method begins, or NONE. */
static uint32_t next_statement(const struct clr_places *places, struct meeting from)
{
    uint32_t next = NONE;
    VEC_FOREACH (span, &places->spans)
        if (span->inlined == from.inlined && span->il > from.il)
            next = MIN(next, (uint32_t)span->il);
    return next;
}

static void weigh_call(struct search *search, const struct clr_il *il, struct clr_call call,
                       struct meeting site, bool is_inlined)
{
    buf_clear(&search->name);
    if (call.kind <= CLR_CALL_CONSTRUCTOR)
        clr_metadata_put_callee(&il->metadata, call.token, &search->name);
    const char *name = last_part(buf_text(&search->name));
    if (strcmp(name, search->wanted) == 0)
        meet(search->places, is_inlined ? &search->possible : &search->named, site);
    else if (call.kind == CLR_CALL_POINTER || strcmp(name, "Invoke") == 0)
        meet(search->places, &search->possible, site);
}

/* From `from` to `end`, and in the methods that were inlined there.
 * NOLINTNEXTLINE(misc-no-recursion) */
static struct finds scan(struct search *search, struct meeting from, uint32_t end, bool after_call,
                         unsigned depth)
{
    struct finds finds = {0};
    struct clr_il il;
    clr_il_open(&il, search->clr, &search->reader,
                search->places->inlined.items[from.inlined].method);
    clr_require(&search->reader, from.il >= 0);
    il.at = (uint32_t)from.il;
    il.end = MIN(il.end, end);
    for (struct clr_call call; clr_il_next_call(&il, &call);) {
        uint32_t inlined = inlined_at(search->places, from.inlined, call.offset);
        if (search->wanted)
            weigh_call(search, &il, call, (struct meeting){from.inlined, (int32_t)call.offset},
                       inlined != NONE);
        if (after_call && call.offset == (uint32_t)from.il)
            continue;
        finds.calls |= inlined == NONE;
        finds.needs_runtime |= call.kind == CLR_CALL_CONSTRUCTOR || call.kind == CLR_CALL_RUNTIME;
        if (inlined != NONE && depth < MAX_DESCENT)
            finds.calls |= scan(search, (struct meeting){inlined, 0}, NONE, false, depth + 1).calls;
    }
    return finds;
}

/* Only the last code of an inlined method is followed by what remains of its caller's statement. */
static struct meeting find_helper_call(struct search *search, const struct clr_span *span)
{
    const struct clr_places *places = search->places;
    uint32_t next = span + 1 < places->spans.items + places->spans.count ? span[1].inlined : 0;
    struct meeting site = {span->inlined, span->il};
    if (is_inside(places, next, site.inlined))
        return site;
    bool is_own = scan(search, site, next_statement(places, site), false, 0).needs_runtime;
    for (struct meeting at = site; !is_inside(places, next, at.inlined);) {
        at = step_out(places, at);
        struct finds rest = scan(search, at, next_statement(places, at), true, 0);
        if (rest.needs_runtime || (rest.calls && !is_own))
            site = at;
    }
    return site;
}

static struct meeting find_named_call(struct search *search, struct meeting at)
{
    scan(search, at, next_statement(search->places, at), false, 0);
    while (at.inlined != 0) {
        at = step_out(search->places, at);
        scan(search, at, next_statement(search->places, at), true, 0);
    }
    return search->named.inlined != NONE ? search->named : search->possible;
}

static bool has_inlined_calls(const struct clr_places *places, struct meeting statement)
{
    uint32_t end = next_statement(places, statement);
    VEC_FOREACH (inlined, &places->inlined)
        if (inlined->caller == statement.inlined && inlined->call >= statement.il &&
            (uint32_t)inlined->call < end)
            return true;
    return false;
}

struct clr_span clr_call_site(const struct clr *clr, const struct clr_places *places,
                              const struct clr_span *span, struct clr_callee callee)
{
    struct meeting told = {span->inlined, span->il};
    if (told.inlined == 0 && !has_inlined_calls(places, told))
        return *span;
    struct search search = {clr,
                            places,
                            {.target = clr->target},
                            callee.name ? last_part(callee.name) : NULL,
                            .named = {NONE, 0},
                            .possible = {NONE, 0}};
    struct meeting site = callee.name ? find_named_call(&search, told) : search.named;
    search.wanted = NULL;
    if (search.named.inlined == NONE && callee.may_be_helper)
        site = find_helper_call(&search, span);
    if (site.inlined == NONE || search.reader.failed)
        for (site = told; site.inlined != 0;)
            site = step_out(places, site);
    buf_release(&search.name);
    return (struct clr_span){span->begin, site.il, site.inlined};
}
