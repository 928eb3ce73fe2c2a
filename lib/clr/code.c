/* The structures are those of the runtime's ExecutionManager contract. */
#include "lib/clr/code.h"

#include "lib/clr/image.h"

/* The map from addresses to sections is a tree. The low bit of its pointers is a flag. */
#define MAP_LEVELS 5
#define MAP_LEVEL_BITS 8
#define MAP_WIDTH (1 << MAP_LEVEL_BITS)
#define MAP_CHUNK_BITS 17
#define MAP_FREEABLE UINT64_C(1)
#define SECTION_FREEABLE 1
#define SECTION_HEAP 2
#define SECTION_STUBS 4

/*
 * A heap has a word for each 256 bytes, with a nibble for each 32 of them, the highest first. One
 * from 1 to 8 says where code starts. From .NET 10 on, a word inside a method may be its offset.
 */
#define WORD_SPAN 256
#define NIBBLE_SPAN 32
#define NIBBLES 8
#define FIRST_OFFSET_TAG 9
#define WORDS_AT_ONCE 256
#define LAST_STUB_TAG 15 /* a stub has a tag where a method has its header */

#define BUCKET_SLOTS 4
#define BUCKET_FLAG (UINT64_C(1) << 63)
#define DELETED_KEY 1

/* By the runtime's StubCodeBlockKind. */
static const uint8_t stub_kinds[LAST_STUB_TAG + 1] = {
    [1] = SELFTRACE_STUB_JUMP,      [3] = SELFTRACE_STUB_IMPORT,    [6] = SELFTRACE_STUB_INTERFACE,
    [7] = SELFTRACE_STUB_INTERFACE, [8] = SELFTRACE_STUB_INTERFACE, [9] = SELFTRACE_STUB_VIRTUAL};

struct bucket {
    uint64_t keys[BUCKET_SLOTS];
    uint64_t values[BUCKET_SLOTS]; /* the first one's flag says that a search must go on */
};

struct search {
    const struct clr *clr;
    struct clr_reader reader;
};

struct heap {
    uint64_t base;
    uint64_t end;
    uint64_t words;
};

static uint64_t follow(struct search *search, uint64_t address, enum clr_field field)
{
    return clr_follow(search->clr, &search->reader, address, field);
}

static uint32_t section_flags(struct search *search, uint64_t section)
{
    return clr_u32(&search->reader, section + search->clr->layout.at[CLR_SECTION_FLAGS]);
}

static uint64_t map_root(const struct clr *clr)
{
    return clr->layout.code_map + clr->layout.at[CLR_MAP_TOP];
}

static uint64_t find_section(struct search *search, uint64_t address)
{
    uint64_t node = map_root(search->clr);
    for (unsigned level = MAP_LEVELS; level-- > 0 && node != 0;) {
        uint64_t index = (address >> (MAP_CHUNK_BITS + level * MAP_LEVEL_BITS)) % MAP_WIDTH;
        node = clr_u64(&search->reader, node + index * sizeof node) & ~MAP_FREEABLE;
    }
    for (; node != 0; node = follow(search, node, CLR_FRAGMENT_NEXT) & ~MAP_FREEABLE)
        if (follow(search, node, CLR_FRAGMENT_BEGIN) <= address &&
            address < follow(search, node, CLR_FRAGMENT_END))
            return follow(search, node, CLR_FRAGMENT_SECTION);
    return 0;
}

static struct heap read_heap(struct search *search, uint64_t section)
{
    uint64_t node = follow(search, section, CLR_SECTION_HEAP);
    struct heap heap = {follow(search, node, CLR_HEAP_MAP_BASE), follow(search, node, CLR_HEAP_END),
                        follow(search, node, CLR_HEAP_MAP)};
    clr_require(&search->reader, heap.end - heap.base <= UINT32_MAX);
    return heap;
}

static bool is_offset(uint32_t word)
{
    return word % 16 >= FIRST_OFFSET_TAG;
}

/* Where a nibble of the word at `index` says that code starts, or 0. */
static uint64_t marked_start(const struct heap *heap, uint64_t index, uint32_t word, unsigned place)
{
    uint64_t nibble = (word >> (4 * (NIBBLES - 1 - place))) % 16;
    return nibble == 0 || is_offset(word)
               ? 0
               : heap->base + index * WORD_SPAN + (uint64_t)place * NIBBLE_SPAN + (nibble - 1) * 4;
}

/* The last start at or before `address`, or 0. */
static uint64_t find_start(struct search *search, const struct heap *heap, uint64_t address)
{
    uint32_t words[WORDS_AT_ONCE];
    for (uint64_t end = (address - heap->base) / WORD_SPAN + 1; end > 0;) {
        uint64_t first = end - MIN(end, WORDS_AT_ONCE);
        clr_read(&search->reader, heap->words + first * sizeof *words, words,
                 (end - first) * sizeof *words);
        if (search->reader.failed)
            break;
        for (; end > first; end--) {
            uint32_t word = words[end - 1 - first];
            if (is_offset(word))
                return heap->base + (word & ~15U) + (uint64_t)(word % 16 - FIRST_OFFSET_TAG) * 4;
            for (unsigned place = NIBBLES; word != 0 && place-- > 0;) {
                uint64_t start = marked_start(heap, end - 1, word, place);
                if (start != 0 && start <= address)
                    return start;
            }
        }
    }
    return 0;
}

static void find_compiled(struct search *search, uint64_t section, uint64_t address,
                          struct clr_code *code)
{
    const struct clr *clr = search->clr;
    struct heap heap = read_heap(search, section);
    uint64_t start =
        address >= heap.base && address < heap.end ? find_start(search, &heap, address) : 0;
    uint64_t header = start != 0 ? clr_u64(&search->reader, start - sizeof header) : 0;
    if (header <= LAST_STUB_TAG) {
        code->kind = start != 0 && !code->freeable ? CLR_CODE_STUB : CLR_CODE_NONE;
        code->stub = stub_kinds[header];
        return;
    }
    struct function_table functions = function_table_of(
        clr->target, follow(search, section, CLR_SECTION_BEGIN),
        header + clr->layout.at[CLR_HEADER_FUNCTIONS],
        clr_u32(&search->reader, header + clr->layout.at[CLR_HEADER_FUNCTION_COUNT]));
    struct runtime_function first;
    struct runtime_function last;
    if (!function_table_row(&functions, 0, &first) ||
        !function_table_row(&functions, functions.rows.count - 1, &last) ||
        functions.base + first.begin != start || last.end <= first.begin) {
        search->reader.failed = true;
    } else if (address - start < last.end - first.begin) {
        code->kind = CLR_CODE_COMPILED;
        code->start = start;
        code->size = last.end - first.begin;
        code->in_funclet = address >= functions.base + first.end;
        code->method = follow(search, header, CLR_HEADER_METHOD);
        /* The header's first field. The method has its name without it. */
        code->debug_info = clr_u64(&(struct clr_reader){.target = clr->target}, header);
    }
}

/* The hash table from an image's entry points to their methods. Its first bucket has its size. */
static uint64_t entry_points(struct search *search, uint64_t module, uint32_t *count)
{
    uint64_t own = follow(search, module, CLR_MODULE_PRECOMPILED);
    uint64_t table = follow(search, own, CLR_PRECOMPILED_COMPOSITE) +
                     search->clr->layout.at[CLR_PRECOMPILED_ENTRY_POINTS];
    uint64_t buckets = follow(search, table, CLR_HASH_BUCKETS);
    uint64_t size = clr_u64(&search->reader, buckets);
    *count = clr_require(&search->reader, size > 1 && size <= INT32_MAX) ? (uint32_t)size : 0;
    return buckets + sizeof(struct bucket);
}

static uint64_t find_entry_point(struct search *search, uint64_t module, uint64_t key)
{
    uint32_t count;
    uint64_t buckets = entry_points(search, module, &count);
    uint32_t seed = (uint32_t)(key >> 2);
    for (uint32_t tries = 0; tries < count; tries++) {
        struct bucket bucket;
        clr_read(&search->reader, buckets + seed % count * sizeof bucket, &bucket, sizeof bucket);
        for (size_t i = 0; i < BUCKET_SLOTS; i++)
            if (bucket.keys[i] == key)
                return bucket.values[i] << 1; /* it was shifted to make room for the flag */
        if (!(bucket.values[0] & BUCKET_FLAG))
            break;
        seed += 1 + ((uint32_t)(key >> 5) + 1) % (count - 1);
    }
    return 0;
}

static void find_precompiled(struct search *search, uint64_t section, uint64_t module,
                             uint64_t address, struct clr_code *code)
{
    struct clr_image image;
    code->image = follow(search, section, CLR_SECTION_BEGIN);
    if (!clr_require(&search->reader, clr_image_init(&image, search->clr->target, code->image)) ||
        !clr_image_method(&image, address, &code->start, &code->size))
        return;
    struct runtime_function own;
    code->in_funclet = function_table_find(&image.functions, address, &(uint32_t){0}, &own) &&
                       image.functions.base + own.begin != code->start;
    /* The runtime enters a method here before it first runs. */
    code->method = find_entry_point(search, module, code->start);
    if (code->method != 0)
        code->kind = CLR_CODE_PRECOMPILED;
    code->debug_info = clr_image_debug_info(&image, code->start);
}

struct clr_code clr_code_find(const struct clr *clr, uint64_t address)
{
    struct search search = {clr, {.target = clr->target}};
    struct clr_code code = {0};
    uint64_t section = find_section(&search, address);
    if (section == 0) {
        /* Only the map's freeable parts can go while they are read. */
        code.freeable = search.reader.failed;
        return code;
    }
    uint32_t flags = section_flags(&search, section);
    uint64_t module = follow(&search, section, CLR_SECTION_MODULE);
    code.freeable = (flags & SECTION_HEAP) && (flags & SECTION_FREEABLE);
    if (flags & SECTION_HEAP)
        find_compiled(&search, section, address, &code);
    else if (flags & SECTION_STUBS)
        code = (struct clr_code){.kind = CLR_CODE_STUB, .stub = SELFTRACE_STUB_ENTRY};
    else if (module != 0)
        find_precompiled(&search, section, module, address, &code);
    if (search.reader.failed)
        return (struct clr_code){.kind = CLR_CODE_UNREADABLE, .freeable = code.freeable};
    return code;
}

static uint64_t first_compiled(struct search *search, uint64_t section)
{
    struct heap heap = read_heap(search, section);
    uint64_t count = (heap.end - heap.base + WORD_SPAN - 1) / WORD_SPAN;
    for (uint64_t i = 0; i < count && !search->reader.failed; i++) {
        uint32_t word = clr_u32(&search->reader, heap.words + i * sizeof word);
        for (unsigned place = 0; place < NIBBLES; place++) {
            uint64_t start = marked_start(&heap, i, word, place);
            if (start != 0 && clr_u64(&search->reader, start - sizeof start) > LAST_STUB_TAG)
                return start;
        }
    }
    return 0;
}

static uint64_t first_precompiled(struct search *search, uint64_t module)
{
    uint32_t count;
    uint64_t buckets = entry_points(search, module, &count);
    for (uint32_t i = 0; i < count && !search->reader.failed; i++) {
        uint64_t key = clr_u64(&search->reader, buckets + i * sizeof(struct bucket));
        if (key > DELETED_KEY)
            return key;
    }
    return 0;
}

static void take_examples(struct search *search, uint64_t fragment, struct clr_examples *examples)
{
    uint64_t section = follow(search, fragment, CLR_FRAGMENT_SECTION);
    uint64_t module = follow(search, section, CLR_SECTION_MODULE);
    uint32_t flags = section_flags(search, section);
    if (module != 0 && examples->precompiled == 0)
        examples->precompiled = first_precompiled(search, module);
    if ((flags & SECTION_HEAP) && !(flags & SECTION_FREEABLE) && examples->compiled == 0)
        examples->compiled = first_compiled(search, section);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the map */
static void seek_examples(struct search *search, uint64_t node, unsigned level,
                          struct clr_examples *examples)
{
    uint64_t links[MAP_WIDTH];
    clr_read(&search->reader, node, links, sizeof links);
    for (size_t i = 0; i < MAP_WIDTH && !(examples->precompiled && examples->compiled); i++) {
        if (links[i] == 0 || (links[i] & MAP_FREEABLE))
            continue;
        if (level > 1)
            seek_examples(search, links[i], level - 1, examples);
        else
            take_examples(search, links[i], examples);
    }
}

bool clr_code_examples(const struct clr *clr, struct clr_examples *examples)
{
    struct search search = {clr, {.target = clr->target}};
    *examples = (struct clr_examples){0};
    seek_examples(&search, map_root(clr), MAP_LEVELS, examples);
    return !search.reader.failed;
}
