/* The encodings are those of the runtime's debuginfostore.cpp, and of its DebugInfo contract. */
#include "lib/clr/places.h"

#define MAX_ITEMS 65536

#define IL_PROLOG (-2)
#define IL_EPILOG (-3) /* the lowest, from which the standard map counts */
/* Marks an entry that tells a debugger of a call, and begins no statement. */
#define SOURCE_CALL 0x10
#define PACKED_SOURCE_CALL 1

/* Until .NET 10, compiled code has a byte of these first. */
#define HAS_PATCHPOINTS 1
#define HAS_RICH 2
#define INSTRUMENTED UINT32_MAX /* a profiler has rewritten the IL */

/* Bits of the target's memory, the lowest of each byte first. */
struct bits {
    struct clr_reader reader;
    uint64_t at; /* 8 times an address, and the bit */
    uint64_t piece_address;
    uint8_t piece[1024]; /* aligned, so that it lies within a page */
};

struct part {
    uint64_t address;
    uint32_t size;
};

struct parts {
    struct part standard;
    struct part rich;
};

static uint32_t take_bits(struct bits *bits, uint32_t count)
{
    uint64_t value = 0;
    for (uint32_t done = 0; done < count && clr_require(&bits->reader, count <= 32);) {
        uint64_t in_piece = bits->at / 8 % sizeof bits->piece;
        if (bits->piece_address != bits->at / 8 - in_piece) {
            bits->piece_address = bits->at / 8 - in_piece;
            clr_read(&bits->reader, bits->piece_address, bits->piece, sizeof bits->piece);
        }
        uint32_t skipped = (uint32_t)(bits->at % 8);
        uint32_t taken = MIN(8 - skipped, count - done);
        value |= ((uint64_t)bits->piece[in_piece] >> skipped) % (UINT64_C(1) << taken) << done;
        bits->at += taken;
        done += taken;
    }
    return (uint32_t)value;
}

/* Three bits to a nibble, the highest first. */
static uint32_t take_number(struct bits *bits)
{
    uint32_t value = 0;
    for (uint32_t nibble = 8, count = 0;
         (nibble & 8) && clr_require(&bits->reader, count++ < 11);) {
        nibble = take_bits(bits, 4);
        value = value << 3 | (nibble & 7);
    }
    return value;
}

static uint32_t take_step(struct bits *bits, uint32_t *last)
{
    uint32_t number = take_number(bits);
    return *last = number & 1 ? *last - number / 2 : *last + number / 2;
}

static uint64_t next_byte(struct bits *bits)
{
    bits->at = (bits->at + 7) / 8 * 8;
    return bits->at / 8;
}

static void skip_bytes(struct bits *bits, uint64_t count)
{
    bits->at = (next_byte(bits) + count) * 8;
}

static struct part take_part(struct bits *bits, uint32_t size)
{
    struct part part = {next_byte(bits), size};
    skip_bytes(bits, size);
    return part;
}

static void require_end(struct bits *bits, struct part part)
{
    clr_require(&bits->reader, next_byte(bits) == part.address + part.size);
}

/* The format changed with the runtime's own async methods, which have a part too. */
static unsigned format_of(const struct clr *clr)
{
    return clr->layout.at[CLR_ASYNC_SIGNATURE] != CLR_NO_FIELD ? 11 : clr->layout.version;
}

/* A word for each local follows a header, in which .NET 10 put a pointer before their count. */
static void skip_patchpoints(struct bits *bits, unsigned format)
{
    skip_bytes(bits, format < 10 ? 8 : 16);
    skip_bytes(bits, 20 + 4 * (uint64_t)take_bits(bits, 32));
}

static struct parts find_parts_until_10(struct bits *bits, unsigned format, bool is_precompiled)
{
    struct parts parts = {0};
    uint32_t flags = is_precompiled ? 0 : take_bits(bits, 8);
    if (flags & HAS_PATCHPOINTS)
        skip_patchpoints(bits, format);
    if (flags & HAS_RICH)
        parts.rich = take_part(bits, take_bits(bits, 32));
    uint32_t size = take_number(bits);
    take_number(bits); /* of the variables */
    parts.standard = take_part(bits, size);
    clr_require(&bits->reader, flags <= (HAS_PATCHPOINTS | HAS_RICH) && size != INSTRUMENTED);
    return parts;
}

static struct parts find_parts(struct bits *bits)
{
    enum {
        STANDARD,
        VARIABLES,
        UNINSTRUMENTED,
        PATCHPOINTS,
        RICH,
        AWAITS,
        PART_COUNT
    };
    uint32_t sizes[PART_COUNT] = {take_number(bits)};
    bool has_all = sizes[STANDARD] == 0;
    for (size_t i = has_all ? STANDARD : VARIABLES; i < (has_all ? PART_COUNT : UNINSTRUMENTED);
         i++)
        sizes[i] = take_number(bits);
    clr_require(&bits->reader, sizes[UNINSTRUMENTED] == 0);
    struct parts parts = {.standard = take_part(bits, sizes[STANDARD])};
    skip_bytes(bits, (uint64_t)sizes[VARIABLES] + sizes[PATCHPOINTS]);
    parts.rich = take_part(bits, sizes[RICH]);
    return parts;
}

static uint32_t take_count(struct bits *bits, struct part part)
{
    uint32_t count = take_number(bits);
    return clr_require(&bits->reader, count <= MAX_ITEMS && count <= 2 * (uint64_t)part.size)
               ? count
               : 0;
}

static uint32_t advance(struct bits *bits, uint32_t *begin, uint32_t step)
{
    clr_require(&bits->reader, !__builtin_add_overflow(*begin, step, begin));
    return *begin;
}

static void read_standard(struct clr_places *places, struct bits *bits, struct part part,
                          unsigned format)
{
    bits->at = part.address * 8;
    uint32_t count = take_count(bits, part);
    bool is_packed = format >= 10;
    uint32_t step_bits = is_packed ? take_number(bits) + 1 : 0;
    uint32_t il_bits = is_packed ? take_number(bits) + 1 : 0;
    if (is_packed)
        next_byte(bits);
    uint32_t begin = 0;
    while (count-- > 0 && !bits->reader.failed) {
        bool is_call = is_packed && (take_bits(bits, format == 10 ? 2 : 3) & PACKED_SOURCE_CALL);
        advance(bits, &begin, is_packed ? take_bits(bits, step_bits) : take_number(bits));
        uint32_t il =
            (is_packed ? take_bits(bits, il_bits) : take_number(bits)) + (uint32_t)IL_EPILOG;
        is_call |= !is_packed && (take_number(bits) & SOURCE_CALL);
        if (!is_call)
            clr_require(&bits->reader,
                        VEC_PUSH(&places->standard, (struct clr_span){begin, (int32_t)il, 0}));
    }
    require_end(bits, part);
}

/* Each method names its first callee and its next sibling, which may come before it. */
static void read_tree(struct clr_places *places, struct bits *bits, uint32_t count)
{
    struct links {
        uint32_t child;
        uint32_t sibling;
    } last = {0};
    SCOPED_VEC(struct links) links = {0};
    if (!clr_require(&bits->reader,
                     VEC_RESERVE(&links, count) && VEC_RESERVE(&places->inlined, count)))
        return;
    struct clr_inlined *inlined = places->inlined.items;
    for (uint32_t i = 0, call = (uint32_t)IL_PROLOG; i < count; i++) {
        uint64_t method = take_bits(bits, 32);
        method |= (uint64_t)take_bits(bits, 32) << 32;
        take_step(bits, &call);
        inlined[i] = (struct clr_inlined){method, MAX((int32_t)call, CLR_NO_IL), CLR_NO_CALLER};
        take_step(bits, &last.child);
        take_step(bits, &last.sibling);
        links.items[i] = last;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t child = links.items[i].child;
             child != 0 && clr_require(&bits->reader, child > i && child < count &&
                                                          inlined[child].caller == CLR_NO_CALLER);
             child = links.items[child].sibling)
            inlined[child].caller = i;
    }
    places->inlined.count = count;
}

/* Of spans that begin at one offset, all but the last are empty. */
static void add_span(struct clr_places *places, struct bits *bits, struct clr_span span)
{
    if (places->spans.count > 0 && places->spans.items[places->spans.count - 1].begin == span.begin)
        places->spans.count--;
    span.il = MAX(span.il, CLR_NO_IL);
    clr_require(&bits->reader, VEC_PUSH(&places->spans, span));
}

/*
 * The rich map has only statements, and of an inlined method only those whose offset was kept. The
 * standard one tells where other code interrupts them. A statement can begin a block of the
 * compiler's own, but no prolog or epilog.
 */
static void add_gaps(struct clr_places *places, struct bits *bits, size_t *next, uint32_t until)
{
    for (; *next < places->standard.count; ++*next) {
        struct clr_span span = places->standard.items[*next];
        if (span.begin > until || (span.begin == until && span.il < CLR_NO_IL))
            return;
        span.inlined = span.il < 0 ? 0 : CLR_SOME_INLINED;
        add_span(places, bits, span);
    }
}

static void read_rich(struct clr_places *places, struct bits *bits, struct part part)
{
    bits->at = part.address * 8;
    uint32_t method_count = take_count(bits, part);
    uint32_t count = take_count(bits, part);
    read_tree(places, bits, method_count);
    size_t next_gap = 0;
    for (uint32_t begin = 0, inlined = 0, il = (uint32_t)IL_PROLOG;
         count-- > 0 && !bits->reader.failed;) {
        add_gaps(places, bits, &next_gap, advance(bits, &begin, take_number(bits)));
        clr_require(&bits->reader, take_step(bits, &inlined) < method_count);
        take_step(bits, &il);
        take_number(bits); /* its source */
        add_span(places, bits, (struct clr_span){begin, (int32_t)il, inlined});
    }
    add_gaps(places, bits, &next_gap, UINT32_MAX);
    require_end(bits, part);
}

bool clr_places_read(struct clr_places *places, const struct clr *clr, uint64_t debug_info,
                     bool is_precompiled)
{
    places->spans.count = places->inlined.count = places->standard.count = 0;
    struct bits bits = {{.target = clr->target}, debug_info * 8, UINT64_MAX, {0}};
    unsigned format = format_of(clr);
    struct parts parts =
        format <= 10 ? find_parts_until_10(&bits, format, is_precompiled) : find_parts(&bits);
    if (parts.standard.size > 0)
        read_standard(places, &bits, parts.standard, format);
    if (parts.rich.size > 0)
        read_rich(places, &bits, parts.rich);
    else
        VEC_FOREACH (span, &places->standard)
            add_span(places, &bits, *span);
    if (bits.reader.failed)
        places->spans.count = places->inlined.count = 0;
    return !bits.reader.failed;
}

const struct clr_span *clr_places_find(const struct clr_places *places, uint32_t offset)
{
    size_t count = VEC_COUNT_UP_TO(&places->spans, begin, offset);
    const struct clr_span *span = count > 0 ? &places->spans.items[count - 1] : NULL;
    return span && (span->il != CLR_NO_IL || span->inlined != 0) ? span : NULL;
}

void clr_places_release(struct clr_places *places)
{
    VEC_RELEASE(&places->spans);
    VEC_RELEASE(&places->inlined);
    VEC_RELEASE(&places->standard);
}
