#include "lib/clr/inline_tree.h"

/* The work grows with the square of this. The runtime's own limit is about a thousand. */
#define MAX_INLINED 2048

bool clr_inline_tree_holds(const struct clr_places *places, uint32_t outer, uint32_t inner)
{
    while (inner > outer && inner != CLR_NO_CALLER)
        inner = places->inlined.items[inner].caller;
    return inner == outer;
}

/* Where the statement of the outermost method begins that has this offset of code. */
static int32_t statement_at(const struct clr_places *places, uint32_t offset)
{
    size_t count = VEC_COUNT_UP_TO(&places->standard, begin, offset);
    return count > 0 ? MAX(places->standard.items[count - 1].il, CLR_NO_IL) : CLR_NO_IL;
}

/* Methods are numbered depth first, so a caller is the method before, or one of that's callers. */
static uint32_t find_caller(struct clr_il_cache *cache, const struct clr_places *places,
                            uint32_t index)
{
    const struct clr_inlined *all = places->inlined.items;
    uint32_t name = clr_il_of(cache, all[index].method)->name;
    uint32_t caller = index - 1;
    while (!clr_inline_tree_holds(places, 0, caller))
        caller--;
    for (; caller != CLR_NO_CALLER; caller = all[caller].caller) {
        const struct clr_il *il = clr_il_of(cache, all[caller].method);
        for (const struct clr_call *call = il->calls; call < il->calls + il->count; call++)
            if ((int32_t)call->offset == all[index].call &&
                (call->name == name || call->is_indirect))
                return caller;
    }
    return CLR_NO_CALLER;
}

/* Counts the calls of that name, or for 0 the indirect ones, and finds one of them. */
static uint32_t count_calls(const struct clr_il *il, uint32_t name, int32_t from, uint32_t rank,
                            int32_t *offset)
{
    uint32_t count = 0;
    for (const struct clr_call *call = il->calls; call < il->calls + il->count; call++)
        if ((name ? call->name == name : call->is_indirect) && (int32_t)call->offset >= from &&
            count++ == rank)
            *offset = (int32_t)call->offset;
    return count;
}

static int32_t first_statement(const struct clr_places *places, uint32_t index)
{
    VEC_FOREACH (span, &places->spans)
        if (clr_inline_tree_holds(places, index, span->inlined))
            return statement_at(places, span->begin);
    return CLR_NO_IL;
}

/* Where all the calls of one name were inlined, that was done in their order. */
static int32_t find_call(struct clr_il_cache *cache, const struct clr_places *places,
                         const uint32_t *names, uint32_t index)
{
    const struct clr_inlined *all = places->inlined.items;
    uint32_t caller = all[index].caller;
    uint32_t rank = 0;
    uint32_t namesakes = 0;
    for (uint32_t i = caller + 1; i < places->inlined.count; i++) {
        if (i == index)
            rank = namesakes;
        namesakes += all[i].caller == caller && names[i] == names[index];
    }
    const struct clr_il *il = clr_il_of(cache, all[caller].method);
    int32_t offset = CLR_NO_IL;
    uint32_t name = count_calls(il, names[index], 0, 0, &offset) > 0 ? names[index] : 0;
    uint32_t count = count_calls(il, name, 0, 0, &offset);
    if (count <= 1 || (name && count == namesakes && count_calls(il, name, 0, rank, &offset)))
        return offset;
    int32_t statement = caller == 0 ? first_statement(places, index) : CLR_NO_IL;
    return statement != CLR_NO_IL && count_calls(il, name, statement, 0, &offset) ? offset
                                                                                  : CLR_NO_IL;
}

/* The only method that was inlined into the statement at `il`, or 0. */
static uint32_t find_only_inlined(const struct clr_places *places, int32_t il)
{
    int32_t end = INT32_MAX;
    VEC_FOREACH (span, &places->standard)
        end = span->il > il ? MIN(end, span->il) : end;
    uint32_t found = 0;
    for (uint32_t i = 1; i < places->inlined.count; i++) {
        const struct clr_inlined *inlined = &places->inlined.items[i];
        bool may_be = inlined->call == CLR_NO_IL || (inlined->call >= il && inlined->call < end);
        if (inlined->caller != 0 || !may_be)
            continue;
        if (found != 0 || inlined->call == CLR_NO_IL)
            return 0;
        found = i;
    }
    return found;
}

static void mend_span(const struct clr_places *places, struct clr_span *span)
{
    if (span->inlined == CLR_SOME_INLINED) {
        span->inlined = find_only_inlined(places, span->il);
        span->il = span->inlined != 0 ? CLR_NO_IL : span->il;
    } else if (span->inlined != 0 && (span->inlined >= places->inlined.count ||
                                      !clr_inline_tree_holds(places, 0, span->inlined))) {
        *span = (struct clr_span){span->begin, statement_at(places, span->begin), 0};
    }
}

void clr_inline_tree_mend(struct clr_il_cache *cache, struct clr_places *places)
{
    struct clr_inlined *all = places->inlined.items;
    SCOPED_VEC(uint32_t) names = {0};
    bool has_room =
        places->inlined.count <= MAX_INLINED && VEC_RESERVE(&names, places->inlined.count);
    uint32_t count = has_room ? (uint32_t)places->inlined.count : 0;
    bool lacks_calls = cache->clr->layout.version >= 10;
    for (uint32_t i = 1; i < count; i++) {
        if (all[i].caller == CLR_NO_CALLER && !lacks_calls)
            all[i].caller = find_caller(cache, places, i);
        names.items[i] = lacks_calls ? clr_il_of(cache, all[i].method)->name : 0;
    }
    for (uint32_t i = 1; i < count && lacks_calls; i++)
        if (all[i].caller != CLR_NO_CALLER)
            all[i].call = find_call(cache, places, names.items, i);
    places->inlined.count = count;
    VEC_FOREACH (span, &places->spans)
        mend_span(places, span);
}
