/* dumpheap, objsize, gcheapstat and eeheap. */
#include "cli/dump/listing.h"

#define LARGE_FREE_BLOCK (512 * 1024)

/* The first four are objsize's too. */
enum {
    STAT,
    SHORT,
    STRINGS,
    MT,
    TYPE,
    MIN_SIZE,
    MAX_SIZE,
    LIVE,
    DEAD,
    GEN,
    HEAP,
    SEGMENT,
    BY_COUNT,
    IGNORED
};

static const char *const space_names[] = {"gen0", "gen1",  "gen2",   "loh",    "poh",
                                          "foh",  "large", "pinned", "frozen", NULL};

static const struct option_spec heap_options[] = {
    [STAT] = {{"-stat", "-summary"}, .help = "Only the sums by type."},
    [SHORT] = {{"-short"}, .help = "Only addresses."},
    [STRINGS] = {{"-strings"}, .help = "Only strings, summed by their text."},
    [MT] = {{"-mt"}, OPTION_TEXT, "ADDRESS", "Of the type with this method table."},
    [TYPE] = {{"-type"}, OPTION_TEXT, "TEXT", "Of types with this in their names."},
    [MIN_SIZE] = {{"-min"}, OPTION_NUMBER, "BYTES", "Of at least this size.", .max = INT64_MAX},
    [MAX_SIZE] = {{"-max"}, OPTION_NUMBER, "BYTES", "Of at most this size.", .max = INT64_MAX},
    [LIVE] = {{"-live"}, .help = "Those that a root leads to."},
    [DEAD] = {{"-dead"}, .help = "Those that no root leads to."},
    [GEN] = {{"-gen"}, OPTION_CHOICE, .choices = space_names, .help = "In this generation."},
    [HEAP] =
        {{"-heap"}, OPTION_NUMBER, "N", "In this heap of the server collector.", .max = UINT16_MAX},
    [SEGMENT] = {{"-segment"}, OPTION_TEXT, "ADDRESS", "In the segment at or around this address."},
    [BY_COUNT] = {{"-bycount"}, .help = "Sort the sums by count."},
    [IGNORED] = {{"-noprogress", "-ignoreGCState"}, .help = "Accepted, and not needed."},
};

struct filter {
    const struct option_value *flags;
    uint64_t type, segment, from, to;
    VEC(int8_t) fits; /* by a type's index: 1, -1, or 0 until its name was looked at */
};

static struct listing listing_for(struct dump_session *session, const struct arguments *arguments)
{
    return (struct listing){.process = &session->process,
                            .only_sums = dump_flag(arguments, STAT) && !dump_flag(arguments, SHORT),
                            .only_addresses = dump_flag(arguments, SHORT),
                            .by_text = dump_flag(arguments, STRINGS),
                            .by_count = dump_flag(arguments, BY_COUNT)};
}

static bool parse_optional(const char *text, uint64_t *address, struct error *error)
{
    return !text || dump_parse_address(text, address, error);
}

static bool takes_segment(const struct filter *filter, const struct dump_segment *segment)
{
    const struct option_value *flags = filter->flags;
    uint64_t space = flags[GEN].number;
    return (!flags[GEN].given ||
            segment->space == (space < DUMP_SPACE_COUNT ? space : space - DUMP_LARGE)) &&
           (!flags[HEAP].given || segment->heap == flags[HEAP].number) &&
           (!filter->segment || filter->segment == segment->address ||
            (filter->segment >= segment->committed_start &&
             filter->segment < segment->committed_end));
}

static bool takes_name(struct filter *filter, struct dump_process *process,
                       struct managed_type *type)
{
    while (filter->fits.count <= type->index)
        VEC_PUSH(&filter->fits, 0);
    int8_t *fits = &filter->fits.items[type->index];
    if (*fits == 0)
        *fits = strstr(dump_type_name(process, type), filter->flags[TYPE].text) ? 1 : -1;
    return *fits > 0;
}

static bool takes_object(struct filter *filter, const struct dump_walk *walk)
{
    const struct option_value *flags = filter->flags;
    return walk->object >= filter->from && walk->object < filter->to &&
           (!filter->type || walk->type->address == filter->type) &&
           walk->size >= flags[MIN_SIZE].number &&
           (!flags[MAX_SIZE].number || walk->size <= flags[MAX_SIZE].number) &&
           (!flags[TYPE].text || takes_name(filter, walk->heap->process, walk->type)) &&
           (flags[LIVE].number == flags[DEAD].number ||
            dump_is_live(walk->heap, walk->object) == (bool)flags[LIVE].number);
}

static void print_fragments(struct dump_process *process, const struct dump_pair *blocks,
                            size_t count)
{
    if (count > 0)
        printf("\nFragmented blocks larger than 0.5 MB:\n%16s %14s %16s\n", "Address", "Size",
               "Followed By");
    for (const struct dump_pair *block = blocks; count-- > 0; block++)
        dump_print("%16.12" PRIx64 " %14s %16.12" PRIx64 " %s", block->from,
                   grouped(block->to - block->from).text, block->to,
                   dump_type_name(process, dump_type_of(process, block->to)));
}

static bool run_dumpheap(struct dump_session *session, const struct arguments *arguments,
                         struct error *error)
{
    struct filter filter = {.flags = arguments->options, .to = UINT64_MAX};
    if (!parse_optional(filter.flags[MT].text, &filter.type, error) ||
        !parse_optional(filter.flags[SEGMENT].text, &filter.segment, error) ||
        !parse_optional(dump_operand(arguments, 0), &filter.from, error) ||
        !parse_optional(dump_operand(arguments, 1), &filter.to, error))
        return false;
    SCOPED(listing) listing = listing_for(session, arguments);
    if (listing.by_text)
        filter.type = session->process.common.string;
    SCOPED_VEC(struct dump_pair) blocks = {0};
    struct dump_pair block = {0};
    const struct dump_segment *taken = NULL;
    bool only_sums = listing.only_sums && !listing.by_text && arguments->operands.count == 0;
    for (size_t flag = MT; flag <= DEAD; flag++)
        only_sums &= flag == LIVE || !filter.flags[flag].given;
    for (struct dump_walk walk = {.heap = &session->heap}; dump_walk_next(&walk);) {
        if (walk.segment != taken && !takes_segment(&filter, walk.segment)) {
            walk.next = walk.segment->end;
            continue;
        }
        taken = walk.segment;
        if (!takes_object(&filter, &walk))
            continue;
        listing_add(&listing, walk.object, walk.type);
        if (block.to == walk.object && !walk.type->data.is_free)
            VEC_PUSH(&blocks, block);
        if (walk.size >= LARGE_FREE_BLOCK && walk.type->data.is_free && taken->space != DUMP_LARGE)
            block = (struct dump_pair){walk.object, walk.next};
        else if (only_sums)
            listing_add_run(&listing, &walk,
                            dump_flag(arguments, LIVE) ? session->heap.live : NULL);
    }
    VEC_RELEASE(&filter.fits);
    listing_print_sums(&listing);
    print_fragments(&session->process, blocks.items, listing.only_addresses ? 0 : blocks.count);
    return true;
}

const struct dump_command dump_command_dumpheap = {{"dumpheap"},
                                                   "[START [END]]",
                                                   "List objects, and sum them by type.",
                                                   DUMP_SYNTAX(heap_options, 2),
                                                   true,
                                                   run_dumpheap};

static bool run_objsize(struct dump_session *session, const struct arguments *arguments,
                        struct error *error)
{
    struct dump_process *process = &session->process;
    struct dump_heap *heap = &session->heap;
    SCOPED_MEMORY dump_addresses queue = {0};
    const char *type = arguments->options[MT].text;
    uint64_t address;
    if (!(type ? dump_parse_address(type, &address, error)
               : dump_parse_object(session, arguments, &address, error)))
        return false;
    dump_print("Objects which %.0" PRIx64 "%s(%s) transitively keep alive:", type ? 0 : address,
               type ? "" : " ",
               dump_type_name(process,
                              type ? dump_type(process, address) : dump_type_of(process, address)));
    puts("");
    if (!type)
        VEC_PUSH(&queue, address);
    for (struct dump_walk walk = {.heap = heap}; type && dump_walk_next(&walk);)
        if (walk.type->address == address)
            VEC_PUSH(&queue, walk.object);
    dump_handles_read(heap);
    SCOPED_MEMORY uint8_t *seen = dump_marks_new(heap);
    SCOPED(listing) listing = listing_for(session, arguments);
    for (size_t i = 0; i < queue.count; i++) {
        uint64_t object = queue.items[i];
        struct managed_type *own =
            dump_mark(heap, seen, object) ? dump_type_of(process, object) : NULL;
        if (own && (!listing.by_text || own->address == process->common.string))
            listing_add(&listing, object, own);
        if (own)
            dump_references(heap, object, &queue);
    }
    listing_print_sums(&listing);
    return true;
}

const struct dump_command dump_command_objsize = {
    {"objsize"},
    "OBJECT",
    "List all that an object leads to.",
    {.options = heap_options, .option_count = MT + 1, .max_operands = 1},
    true,
    run_objsize};

enum figure {
    ALLOCATED,
    FREE,
    UNROOTED,
    COMMITTED,
    FIGURE_COUNT
};
typedef uint64_t heap_figures[FIGURE_COUNT][DUMP_SPACE_COUNT];

static void print_share(const char *name, const uint64_t *part, const uint64_t *whole, int from,
                        int to)
{
    uint64_t parts = 0, wholes = 0;
    for (int space = from; space <= to; space++) {
        parts += part[space];
        wholes += whole[space];
    }
    SCOPED_MEMORY char *text =
        wholes ? text_format("%s:%" PRIu64 "%%", name, parts * 100 / wholes) : NULL;
    printf(" %-*s", from == to ? 8 : 10, text ? text : "");
}

/* The heaps' figures are followed by room for their total. */
static void print_figures(heap_figures *heaps, size_t count, enum figure figure)
{
    puts("Heap     Gen0       Gen1       Gen2       LOH        POH        FRZ       ");
    for (size_t i = 0; i <= count; i++) {
        const uint64_t *own = heaps[i][figure];
        printf(i < count ? "Heap%-4zu" : "Total   ", i);
        for (int space = 0; space < DUMP_FROZEN; space++) {
            printf(" %-10" PRIu64, own[space]);
            heaps[count][figure][space] += i < count ? own[space] : 0;
        }
        if (i < count && (figure == FREE || figure == UNROOTED)) {
            print_share("SOH", own, heaps[i][ALLOCATED], DUMP_GENERATION_0, DUMP_GENERATION_2);
            print_share("LOH", own, heaps[i][ALLOCATED], DUMP_LARGE, DUMP_LARGE);
            print_share("POH", own, heaps[i][ALLOCATED], DUMP_PINNED, DUMP_PINNED);
        }
        puts("");
    }
    puts("");
}

static bool run_gcheapstat(struct dump_session *session, const struct arguments *arguments,
                           struct error *error)
{
    (void)error;
    static const char *const titles[] = {"", "Free space:\n", "Unrooted objects:\n",
                                         "Committed space:\n"};
    struct dump_heap *heap = &session->heap;
    SCOPED_MEMORY heap_figures *heaps = calloc(heap->heaps.count + 1, sizeof *heaps);
    VEC_FOREACH (segment, &heap->segments) {
        heaps[segment->heap][ALLOCATED][segment->space] += segment->end - segment->start;
        heaps[segment->heap][COMMITTED][segment->space] +=
            segment->committed_end - segment->committed_start;
    }
    for (struct dump_walk walk = {.heap = heap}; dump_walk_next(&walk);)
        if (walk.type->data.is_free ||
            (dump_flag(arguments, 0) && !dump_is_live(heap, walk.object)))
            heaps[walk.segment->heap][walk.type->data.is_free ? FREE : UNROOTED]
                 [walk.segment->space] += walk.size;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (figure == UNROOTED && !dump_flag(arguments, 0))
            continue;
        fputs(titles[figure], stdout);
        print_figures(heaps, heap->heaps.count, figure);
    }
    return true;
}

static const struct option_spec stat_options[] = {
    {{"-inclUnrooted", "-iu", "-unreachable"}, .help = "Also the bytes that no root leads to."},
};

const struct dump_command dump_command_gcheapstat = {
    {"gcheapstat"}, NULL, "Show the bytes of each generation.", DUMP_SYNTAX(stat_options, 0), true,
    run_gcheapstat};

static void print_size(uint64_t size)
{
    SCOPED_MEMORY char *text = text_format("0x%" PRIx64 " (%" PRIu64 ")", size, size);
    printf(" %-20s", size ? text : "");
}

static void print_space(const struct dump_heap *heap, uint32_t index, enum dump_space space)
{
    static const char *const titles[] = {
        "Small object heap", NULL, NULL, "Large object heap", "Pinned object heap", "NonGC heap"};
    size_t count = 0;
    VEC_FOREACH (segment, &heap->segments)
        count += segment->heap == index && segment->space == space;
    if (count == 0 && space == DUMP_FROZEN)
        return;
    if (titles[space])
        printf("%s\n%16s %16s %16s %16s %-20s %s\n", titles[space], "segment", "begin", "allocated",
               "committed", "allocated size", "committed size");
    if (space <= DUMP_GENERATION_2)
        printf("generation %d:\n", space);
    VEC_FOREACH (segment, &heap->segments) {
        if (segment->heap != index || segment->space != space)
            continue;
        printf("%16.12" PRIx64 " %16.12" PRIx64 " %16.12" PRIx64 " %16.12" PRIx64, segment->address,
               segment->start, segment->end, segment->committed_end);
        print_size(segment->end - segment->start);
        print_size(segment->committed_end - segment->committed_start);
        puts("");
    }
}

static bool run_eeheap(struct dump_session *session, const struct arguments *arguments,
                       struct error *error)
{
    static const enum dump_space order[] = {DUMP_GENERATION_0, DUMP_GENERATION_1, DUMP_GENERATION_2,
                                            DUMP_FROZEN,       DUMP_LARGE,        DUMP_PINNED};
    const struct dump_heap *heap = &session->heap;
    printf("========================================\nNumber of GC Heaps: "
           "%zu\n----------------------------------------\n",
           heap->heaps.count);
    for (uint32_t i = 0; i < heap->heaps.count; i++) {
        if (heap->gc.is_server)
            printf("Heap %u (" LOWER ")\n", i, heap->heaps.items[i].address);
        for (size_t k = 0; k < COUNT_OF(order); k++)
            print_space(heap, i, order[k]);
        puts("------------------------------");
    }
    uint64_t allocated = 0, committed = 0;
    VEC_FOREACH (segment, &heap->segments) {
        allocated += segment->end - segment->start;
        committed += segment->committed_end - segment->committed_start;
    }
    printf("GC Allocated Heap Size:    Size: 0x%" PRIx64 " (%" PRIu64 ") bytes.\n", allocated,
           allocated);
    printf("GC Committed Heap Size:    Size: 0x%" PRIx64 " (%" PRIu64 ") bytes.\n", committed,
           committed);
    return dump_flag(arguments, 0) ||
           error_set(error, "this is only `eeheap -gc`; dotnet-dump shows the loader's heaps too");
}

static const struct option_spec eeheap_options[] = {{{"-gc"}, .help = "The collector's heaps."}};

const struct dump_command dump_command_eeheap = {
    {"eeheap"}, "-gc",     "List the collector's segments.", DUMP_SYNTAX(eeheap_options, 0),
    true,       run_eeheap};
