#include "cli/heap/census.h"

#include "cli/heap/dominators.h"
#include "cli/heap/short_name.h"
#include "lib/base/ascii.h"

#define NO_KNOWN_ROOT "[no known root]"
#define UNKNOWN_MODULE_PREFIX "Module(0x" /* dotnet-gcdump's */

static size_t plain_size(const char *name)
{
    const char *size_class = strstr(name, HEAP_SIZE_PREFIX);
    size_t size = size_class ? (size_t)(size_class - name) : strlen(name);
    const char *continued = memmem(name, size, HEAP_CONTINUED, strlen(HEAP_CONTINUED));
    return continued ? (size_t)(continued - name) : size;
}

static void put_module(struct buf *out, const char *path)
{
    if (!path || has_prefix(path, UNKNOWN_MODULE_PREFIX))
        return;
    const char *name = path + strlen(path), *dot = strrchr(path, '.');
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    bool has_extension =
        dot && dot > name && (!strcasecmp(dot, ".dll") || !strcasecmp(dot, ".exe"));
    buf_put(out, name, has_extension ? (size_t)(dot - name) : strlen(name));
}

/* A static field is labelled with the type of its value, which reads as if it were its class. */
static void put_name(struct buf *out, const char *name, const char *value_type)
{
    size_t prefix = strlen(HEAP_STATIC_PREFIX), size = value_type ? plain_size(value_type) : 0;
    if (size > 0 && strncmp(name, HEAP_STATIC_PREFIX, prefix) == 0 &&
        strncmp(name + prefix, value_type, size) == 0 && name[prefix + size] == '.')
        buf_printf(out, HEAP_STATIC_PREFIX "%s", name + prefix + size + 1);
    else
        buf_put(out, name, plain_size(name));
}

/* A .gcdump has the compiler's "<>c__DisplayClass1" as "[]c__DisplayClass1". */
static void restore_closures(struct buf *name)
{
    for (size_t at = 0; at + 2 < name->size; at++) {
        if (memcmp(name->data + at, "[]", 2) == 0 && name->data[at + 2] >= 'a' &&
            name->data[at + 2] <= 'z')
            memcpy(name->data + at, (char[]){'<', '>'}, 2);
    }
}

static uint32_t kind_of(struct heap_census *census, struct map *known, const struct heap_type *type,
                        const char *value_type)
{
    SCOPED(buf) key = {0};
    put_name(&key, type->name, value_type);
    restore_closures(&key);
    buf_put_u8(&key, '\0');
    put_module(&key, type->module);
    bool added;
    const struct map_entry *entry = map_add(known, key.data, key.size, &added);
    const char *name = map_key(known, entry), *module = name + strlen(name) + 1;
    if (added)
        VEC_PUSH(&census->kinds, (struct heap_kind){.name = strdup(name),
                                                    .module = *module ? strdup(module) : NULL});
    return (uint32_t)map_index(known, entry);
}

/* Returns the kind for what has no root. */
static uint32_t count_kinds(struct heap_census *census, const struct heap_graph *graph,
                            struct heap_sorting *sortings)
{
    SCOPED(map) known = {0};
    uint32_t unrooted =
        kind_of(census, &known, &(struct heap_type){.name = (char[]){NO_KNOWN_ROOT}}, NULL);
    for (size_t type = 0; type < graph->types.count; type++)
        sortings[type] = (struct heap_sorting){
            HEAP_NONE, strstr(graph->types.items[type].name, HEAP_CONTINUED) != NULL};
    for (uint32_t index = 0; index < graph->nodes.count; index++) {
        const struct heap_node *node = &graph->nodes.items[index];
        uint32_t *kind = &sortings[node->type].kind;
        uint32_t edges = heap_graph_edge_end(graph, index) - node->first_edge;
        if (*kind == HEAP_NONE) {
            const struct heap_node *value =
                edges > 0 ? &graph->nodes.items[graph->edges.items[node->first_edge]] : NULL;
            *kind = kind_of(census, &known, &graph->types.items[node->type],
                            value ? graph->types.items[value->type].name : NULL);
        }
        heap_amount_add(&census->kinds.items[*kind].own, heap_amount_of(node, sortings));
        heap_amount_add(&census->total, heap_amount_of(node, sortings));
    }
    return unrooted;
}

/* The dominator tree in preorder, where each subtree is a stretch. */
struct tour {
    uint32_t *extent;        /* by number, the nodes of its subtree */
    uint32_t *next;          /* by number, the place of its next child */
    uint32_t *order;         /* by place, the number */
    uint32_t *covered_to;    /* by kind, where the subtree that was last counted ends */
    uint64_t *bytes_before;  /* by place */
    const uint32_t *path_of; /* by node */
};

/*
 * Boyer and Moore's vote for a majority. A static field counts as the dominator of its value, which
 * the runtime also keeps in a nameless array.
 */
static void vote_for_dominator(struct heap_census *census, uint32_t index, uint32_t choice,
                               uint64_t weight)
{
    struct heap_path *path = &census->paths.items[index];
    if (choice >= index)
        return;
    const char *above = census->kinds.items[census->paths.items[path->parent].kind].name;
    if (has_prefix(above, HEAP_STATIC_PREFIX) || strcmp(above, NO_KNOWN_ROOT) == 0)
        return;
    if (choice == path->dominator) {
        path->lead += weight;
    } else if (weight > path->lead) {
        path->dominator = choice;
        path->lead = weight - path->lead;
    } else {
        path->lead -= weight;
    }
}

/* An object under another of its kind is already part of what that one retains. */
static void add_retained(struct heap_census *census, const struct heap_graph *graph,
                         const struct heap_sorting *sortings, const struct dominators *tree,
                         const struct tour *tour)
{
    for (uint32_t number = tree->count; number > 0; number--)
        tour->extent[tree->dominator[number]] += ++tour->extent[number];
    for (uint32_t number = 1; number <= tree->count; number++) {
        uint32_t place = tour->next[tree->dominator[number]];
        tour->next[tree->dominator[number]] += tour->extent[number];
        tour->next[number] = place + 1;
        tour->order[place] = number;
    }
    for (uint32_t place = 0; place < tree->count; place++)
        tour->bytes_before[place + 1] =
            tour->bytes_before[place] + graph->nodes.items[tree->node[tour->order[place]]].size;
    for (uint32_t place = 0; place < tree->count; place++) {
        uint32_t number = tour->order[place], end = place + tour->extent[number];
        uint32_t kind = sortings[graph->nodes.items[tree->node[number]].type].kind;
        uint64_t retained = tour->bytes_before[end] - tour->bytes_before[place];
        vote_for_dominator(census, tour->path_of[tree->node[number]],
                           tour->path_of[tree->node[tree->dominator[number]]], retained);
        if (place < tour->covered_to[kind])
            continue;
        tour->covered_to[kind] = end;
        census->kinds.items[kind].retained_bytes += retained;
    }
}

static void weigh_retained(struct heap_census *census, const struct heap_graph *graph,
                           const struct heap_sorting *sortings, const uint32_t *path_of)
{
    SCOPED(dominators) tree = {0};
    dominators_init(&tree, graph);
    size_t count = graph->nodes.count + 1;
    struct tour tour = {calloc(count, sizeof *tour.extent),
                        calloc(count, sizeof *tour.next),
                        calloc(count, sizeof *tour.order),
                        calloc(census->kinds.count + 1, sizeof *tour.covered_to),
                        calloc(count, sizeof *tour.bytes_before),
                        path_of};
    add_retained(census, graph, sortings, &tree, &tour);
    free(tour.extent);
    free(tour.next);
    free(tour.order);
    free(tour.covered_to);
    free(tour.bytes_before);
}

bool heap_census_take(struct heap_census *census, const struct heap_graph *graph, bool retained,
                      struct error *error)
{
    uint64_t memory = graph->nodes.count * sizeof(uint32_t) +
                      (retained ? dominators_memory(graph) : graph->nodes.count * sizeof(uint32_t));
    if (!heap_memory_check(memory, "analysing the snapshot", error))
        return false;
    census->nodes = graph->nodes.count;
    struct heap_sorting *sortings = calloc(graph->types.count + 1, sizeof *sortings);
    uint32_t *path_of = calloc(graph->nodes.count, sizeof *path_of);
    uint32_t unrooted = count_kinds(census, graph, sortings);
    heap_census_trace_paths(census, graph, sortings, unrooted, path_of);
    if (retained)
        weigh_retained(census, graph, sortings, path_of);
    free(path_of);
    free(sortings);
    return true;
}

void heap_census_release(struct heap_census *census)
{
    VEC_FOREACH (kind, &census->kinds) {
        free(kind->name);
        free(kind->module);
    }
    VEC_RELEASE(&census->kinds);
    VEC_RELEASE(&census->paths);
}

bool heap_census_has(const struct heap_census *census, const char *name)
{
    VEC_FOREACH (kind, &census->kinds) {
        if (name && kind->own.count > 0 && heap_kind_is_chosen(kind, name, true))
            return true;
    }
    return false;
}

bool heap_kind_is_chosen(const struct heap_kind *kind, const char *name, bool exact)
{
    if (!name || !exact)
        return !name || strcasestr(kind->name, name) != NULL;
    SCOPED_MEMORY char *nested = strchr(kind->name, '+') ? heap_short_name(kind->name) : NULL;
    return strcasecmp(kind->name, name) == 0 || (nested && strcasecmp(nested, name) == 0);
}
