/*
 * Nothing leads to the tables, so they are known by their shape among the relocated constants:
 * see vm/qcallentrypoints.cpp and vm/ecall.h in dotnet/runtime.
 */
#include "lib/clr/entry_points.h"

#include <elf.h>

#define MAX_SEGMENTS 32
#define MAX_WORDS (1U << 18)
#define LEAST_QCALLS 64 /* no chance pairs of a text and a function come in such a run */
#define LEAST_CLASSES 16
#define MOST_FCALLS_OF_CLASS 256
/* The flags of an FCall's row. */
#define END_OF_CLASS 1U
#define HAS_SIGNATURE 2U

struct stretch {
    uint64_t start;
    uint64_t size;
};

struct search {
    struct clr_entry_points *points;
    struct stretch texts, code, tables;
    uint64_t *words; /* of `tables` */
    size_t count;
};

static bool holds(const struct search *search, struct stretch stretch, size_t word)
{
    return word < search->count && search->words[word] - stretch.start < stretch.size;
}

static void add(struct search *search, uint64_t address, struct clr_entry_point point)
{
    struct clr_entry_points *points = search->points;
    bool is_new;
    struct map_entry *entry =
        VEC_RESERVE(&points->all, 1) ? map_add_u64(&points->by_address, address, &is_new) : NULL;
    if (entry && is_new)
        points->all.items[points->all.count++] = point;
    else if (entry)
        points->all.items[map_index(&points->by_address, entry)].name = 0;
}

/* A row is a name and a function. Returns how many words the table at `first` has, if any. */
static size_t take_qcalls(struct search *search, size_t first)
{
    size_t end = first;
    while (holds(search, search->texts, end) && holds(search, search->code, end + 1))
        end += 2;
    for (size_t at = first; at < end && end - first >= 2 * (size_t)LEAST_QCALLS; at += 2)
        add(search, search->words[at + 1], (struct clr_entry_point){0, search->words[at]});
    return end - first;
}

/* A row is flags, a function, its name and perhaps its signature. */
static void take_fcalls(struct search *search, uint64_t type, uint64_t rows)
{
    size_t at = (rows - search->tables.start) / sizeof *search->words;
    for (unsigned i = 0; i < MOST_FCALLS_OF_CLASS && holds(search, search->texts, at + 2); i++) {
        uint64_t flags = search->words[at];
        if (flags & END_OF_CLASS)
            break;
        if (holds(search, search->code, at + 1))
            add(search, search->words[at + 1],
                (struct clr_entry_point){type, search->words[at + 2]});
        at += flags & HAS_SIGNATURE ? 4 : 3;
    }
}

/* A row is a class's name, its namespace and its FCalls. Returns as take_qcalls does. */
static size_t take_classes(struct search *search, size_t first)
{
    size_t end = first;
    while (holds(search, search->texts, end) && holds(search, search->texts, end + 1) &&
           holds(search, search->tables, end + 2))
        end += 3;
    for (size_t at = first; at < end && end - first >= 3 * (size_t)LEAST_CLASSES; at += 3)
        take_fcalls(search, search->words[at], search->words[at + 2]);
    return end - first;
}

static void find_segments(struct search *search, struct clr_reader *reader, uint64_t base)
{
    Elf64_Ehdr header;
    clr_read(reader, base, &header, sizeof header);
    uint64_t bias = base;
    for (size_t i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
        Elf64_Phdr segment;
        clr_read(reader, base + header.e_phoff + i * sizeof segment, &segment, sizeof segment);
        bool is_first = segment.p_type == PT_LOAD && segment.p_offset == 0;
        bias = is_first ? base - segment.p_vaddr : bias;
        struct stretch stretch = {bias + segment.p_vaddr, segment.p_filesz};
        if (is_first)
            search->texts = stretch;
        else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            search->code = stretch;
        else if (segment.p_type == PT_GNU_RELRO)
            search->tables = stretch;
    }
}

void clr_entry_points_read(struct clr_entry_points *points, const struct clr_target *target,
                           uint64_t base)
{
    struct clr_reader reader = {.target = target};
    struct search search = {.points = points};
    find_segments(&search, &reader, base);
    search.count = MIN(search.tables.size / sizeof *search.words, MAX_WORDS);
    search.words = search.count > 0 ? malloc(search.count * sizeof *search.words) : NULL;
    if (!search.words)
        return;
    clr_read(&reader, search.tables.start, search.words, search.count * sizeof *search.words);
    for (size_t at = 0; at < search.count && !reader.failed;) {
        size_t qcalls = take_qcalls(&search, at);
        size_t taken = qcalls > 0 ? qcalls : take_classes(&search, at);
        at += MAX(taken, 1);
    }
    free(search.words);
}

void clr_entry_points_put(const struct clr_entry_points *points, const struct clr_target *target,
                          uint64_t address, struct buf *name)
{
    const struct map_entry *entry = map_find_u64(&points->by_address, address);
    const struct clr_entry_point *point =
        entry ? &points->all.items[map_index(&points->by_address, entry)] : NULL;
    if (!point || point->name == 0)
        return;
    struct clr_reader reader = {.target = target};
    size_t before = name->size;
    if (point->type != 0) {
        clr_read_text(&reader, point->type, 1, name);
        buf_put_text(name, "::");
    }
    clr_read_text(&reader, point->name, 1, name);
    if (reader.failed)
        name->size = before;
}

void clr_entry_points_release(struct clr_entry_points *points)
{
    map_release(&points->by_address);
    VEC_RELEASE(&points->all);
}
