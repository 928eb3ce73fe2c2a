/* The findings about memory: what retains most of it, and strings that are there many times. */
#include <inttypes.h>

#include "cli/dump/verdict.h"
#include "cli/heap/report.h"
#include "lib/base/ascii.h"
#include "lib/base/bytes.h"

#define RETAINED_BYTES (UINT64_C(32) << 20)
#define RETAINED_PERCENT 33
#define WASTED_BYTES (UINT64_C(8) << 20)
#define WASTED_PERCENT 10
#define TEXT_WIDTH 60
#define HOLDER_LEVELS 6

static bool is_users(struct verdict *verdict, const char *path, const char *name)
{
    return path && dump_classify(verdict->process, path, name).kind == CODE_USER;
}

/* Goes down from the roots for as long as one step has enough of the heap below it. */
static uint32_t find_heaviest(const struct heap_census *census, uint64_t least, uint64_t *bytes)
{
    uint64_t *below = calloc(census->paths.count, sizeof *below);
    uint32_t *heaviest = calloc(census->paths.count, sizeof *heaviest);
    for (uint32_t i = (uint32_t)census->paths.count; i-- > 1;) {
        uint32_t parent = census->paths.items[i].parent;
        below[parent] += below[i] += census->paths.items[i].own.bytes;
        if (heaviest[parent] == 0 || below[i] > below[heaviest[parent]])
            heaviest[parent] = i;
    }
    uint32_t path = 0;
    while (heaviest[path] != 0 && below[heaviest[path]] >= least &&
           (heap_path_is_root(census, path) || census->paths.items[path].own.count == 1 ||
            below[heaviest[path]] >= below[path] / 10 * 9))
        path = heaviest[path];
    *bytes = below[path];
    free(below);
    free(heaviest);
    return path;
}

static void judge_retained(struct verdict *verdict, const struct heap_census *census)
{
    struct sheet *sheet = verdict->sheet;
    uint64_t bytes, total = census->total.bytes;
    uint32_t path =
        find_heaviest(census, MAX(RETAINED_BYTES, total / 100 * RETAINED_PERCENT), &bytes);
    if (heap_path_is_root(census, path))
        return;
    const char *name = heap_path_name(census, path), *holder = NULL;
    /* What is only one of several ways to the objects is not what must let go of them. */
    uint32_t at = census->paths.items[path].dominator, root = heap_path_root(census, path);
    for (; !heap_path_is_root(census, at); at = census->paths.items[at].dominator) {
        const struct heap_kind *kind = &census->kinds.items[census->paths.items[at].kind];
        if (!holder && is_users(verdict, kind->module, kind->name) && !strchr(kind->name, '['))
            holder = kind->name;
    }
    const char *root_name = heap_path_name(census, root);
    if (at != root)
        root_name = holder ? NULL : sheet_format(sheet, "%s, among others", root_name);
    uint64_t count = census->paths.items[path].own.count;
    struct dump_finding finding = {"retained-memory",
                                   false,
                                   sheet_format(sheet,
                                                "%s, %" PRIu64 "%% of the live heap, is in %" PRIu64
                                                " object%s of one type and what %s.",
                                                bytes_text(bytes).text, 100 * bytes / total, count,
                                                count == 1 ? "" : "s",
                                                count == 1 ? "it holds" : "they hold"),
                                   {{"Type", name}, {"Holder", holder}, {"Root", root_name}},
                                   .command = "gcdump report",
                                   .words = {"--type", name}};
    verdict_put(verdict, &finding);
}

static uint64_t hash_of(struct dump_process *process, uint64_t string)
{
    uint64_t size = dump_length(process, string) * UINT64_C(2), hash = size;
    for (uint64_t at = 0; at < size; at += sizeof at) {
        uint64_t word = at + sizeof at <= size
                            ? dump_word(process, string + CLR_STRING_UNITS + at)
                            : dump_number(process, string + CLR_STRING_UNITS + at, size - at);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

/* Moves `marks`, which weigh nodes, to the referrers of the type that has the most of them. */
static const struct heap_type *step_to_referrers(const struct heap_graph *graph, uint32_t *marks)
{
    uint32_t *next = calloc(graph->nodes.count, sizeof *next);
    uint64_t *sums = calloc(graph->types.count, sizeof *sums);
    uint32_t best = 0;
    for (uint32_t node = (uint32_t)graph->nodes.count; node-- > 0;) {
        const struct heap_node *from = &graph->nodes.items[node];
        for (uint32_t edge = from->first_edge; edge < heap_graph_edge_end(graph, node); edge++) {
            next[node] += marks[graph->edges.items[edge]];
            marks[graph->edges.items[edge]] =
                0; /* the roots' names come last, and so have it first */
        }
        sums[from->type] += next[node];
        best = sums[from->type] > sums[best] ? from->type : best;
    }
    for (size_t node = 0; node < graph->nodes.count; node++)
        marks[node] = graph->nodes.items[node].type == best ? next[node] : 0;
    const struct heap_type *found = sums[best] ? &graph->types.items[best] : NULL;
    free(next);
    free(sums);
    return found;
}

/* The nearest type of the user's, or static field, or else just the nearest type. */
static const char *find_holder(struct verdict *verdict, const struct heap_graph *graph,
                               const struct heap_census *census, uint32_t *marks)
{
    const struct heap_type *nearest = NULL, *type;
    for (int level = 0; level < HOLDER_LEVELS && (type = step_to_referrers(graph, marks));
         level++) {
        nearest = nearest ? nearest : type;
        if (is_users(verdict, type->module, type->name))
            return type->name;
        /* The graph has the type of a static field's value before its name, and the census has not.
         */
        VEC_FOREACH (kind, &census->kinds) {
            const char *own = kind->name + strlen(HEAP_STATIC_PREFIX);
            if (has_prefix(kind->name, HEAP_STATIC_PREFIX) &&
                has_prefix(type->name, HEAP_STATIC_PREFIX) && strstr(type->name, own))
                return kind->name;
        }
    }
    return nearest ? nearest->name : NULL;
}

static void judge_strings(struct verdict *verdict, const struct heap_graph *graph,
                          const struct heap_census *census, uint32_t *marks)
{
    struct dump_process *process = verdict->process;
    SCOPED(map) texts = {0}; /* by a hash, its first node, and in the high half how many more */
    uint64_t wasted = 0, most = 0, worst = 0;
    for (uint32_t node = 0; node < graph->addresses.count; node++) {
        uint64_t object = graph->addresses.items[node], size = graph->nodes.items[node].size;
        if (dump_type_of(process, object)->address != process->common.string)
            continue;
        bool is_new;
        struct map_entry *text = map_add_u64(&texts, hash_of(process, object), &is_new);
        text->value += is_new ? node : UINT64_C(1) << 32;
        marks[node] = !is_new;
        wasted += is_new ? 0 : size;
        if ((text->value >> 32) * size > most) {
            most = (text->value >> 32) * size;
            worst = text->value;
        }
    }
    if (wasted < MAX(WASTED_BYTES, census->total.bytes / 100 * WASTED_PERCENT))
        return;
    struct sheet *sheet = verdict->sheet;
    struct dump_finding finding = {
        "duplicate-strings",
        false,
        sheet_format(
            sheet, "%s, %" PRIu64 "%% of the live heap, is copies of strings that it has already.",
            bytes_text(wasted).text, 100 * wasted / census->total.bytes),
        {{"Most",
          sheet_format(sheet, "%" PRIu64 " times \"%s\"", (worst >> 32) + 1,
                       verdict_text(verdict, graph->addresses.items[(uint32_t)worst], TEXT_WIDTH))},
         {"Holder", find_holder(verdict, graph, census, marks)}},
        .command = "dump analyze",
        .words = {"-c", "dumpheap -strings -stat -live", "-c", "exit"}};
    verdict_put(verdict, &finding);
}

void verdict_judge_memory(struct verdict *verdict, const struct heap_graph *graph,
                          const struct heap_census *census)
{
    struct error error;
    judge_retained(verdict, census);
    /* At worst every object is a string of its own. */
    if (heap_memory_check(graph->nodes.count * (2 * sizeof(struct map_entry)),
                          "comparing the strings", &error)) {
        uint32_t *marks = calloc(graph->nodes.count, sizeof *marks);
        judge_strings(verdict, graph, census, marks);
        free(marks);
    } else {
        warnings_add(&verdict->process->warnings, "%s", error.message);
    }
}
