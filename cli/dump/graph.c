#include "cli/dump/graph.h"

#include <inttypes.h>

#include "cli/dump/core.h"
#include "cli/dump/examine.h"
#include "cli/dump/session.h"
#include "cli/dump/statics.h"
#include "cli/heap/heap_file.h"
#include "cli/heap/walk.h"
#include "lib/base/ascii.h"

#define OBJECTS_BETWEEN_CHECKS 65536
#define FORGOTTEN_AT_ONCE (512 << 10)

/* A heap walk has no space between a type's arguments. */
static char *name_of(struct dump_process *process, struct managed_type *type)
{
    struct buf name = {0};
    for (const char *at = dump_type_name(process, type); *at; at += 1 + has_prefix(at, ", "))
        buf_put_u8(&name, (uint8_t)*at);
    return buf_take_text(&name);
}

static void name_types(struct heap_walk *walk, struct dump_process *process)
{
    MAP_FOREACH (entry, &walk->types) {
        struct managed_type *type =
            dump_type(process, *(const uint64_t *)map_key(&walk->types, entry));
        walk->graph->types.items[map_index(&walk->types, entry)].name = name_of(process, type);
        entry->value = type->data.module;
        SCOPED(buf) path = {0};
        if (!map_find_u64(&walk->modules, entry->value))
            dump_module_path_put(process, entry->value, &path);
        if (path.size > 0 && path.data[0] != '<')
            map_add_u64(&walk->modules, entry->value, NULL)->pointer = buf_take_text(&path);
    }
}

static void forget_passed(const struct dump_walk *at, uint64_t *forgotten)
{
    struct dump_process *process = at->heap->process;
    uint64_t from = MAX(*forgotten, at->segment->start);
    if (at->next - from < FORGOTTEN_AT_ONCE && at->next < at->segment->end)
        return;
    *forgotten = process->target->forget(process->target->memory.context, from,
                                         MIN(at->next, at->segment->end));
    process->window = (struct dump_range){0};
}

/*
 * Marking would need all of the heap at hand. So where the target can free memory, this takes the
 * dead objects too, in one pass, to be pruned later.
 *
 * As in a heap walk, string literals and other frozen objects count, though nothing holds them.
 */
static bool add_objects(struct heap_walk *walk, struct dump_heap *heap, heap_nodes *frozen,
                        struct error *error)
{
    SCOPED_MEMORY dump_addresses targets = {0};
    bool takes_all = heap->process->target->forget != NULL;
    uint64_t forgotten = 0;
    for (struct dump_walk at = {.heap = heap}; dump_walk_next(&at);) {
        if (at.type->data.is_free)
            continue;
        if (at.segment->space == DUMP_FROZEN)
            VEC_PUSH(frozen, (uint32_t)walk->graph->nodes.count);
        else if (!takes_all && !dump_is_live(heap, at.object))
            continue;
        targets.count = 0;
        dump_references(heap, at.object, &targets);
        if (!heap_walk_add_object(walk, at.object, at.type->address, at.size, targets.count))
            return error_set(error, "the heap has more objects than a graph can hold");
        VEC_FOREACH (target, &targets)
            address_queue_add(&walk->targets, *target);
        if (takes_all && at.segment->space != DUMP_FROZEN)
            forget_passed(&at, &forgotten);
        if (walk->graph->nodes.count % OBJECTS_BETWEEN_CHECKS == 0 &&
            !heap_walk_check_memory(walk, error))
            return false;
    }
    return !heap->damage || error_set(error,
                                      "the snapshot is incomplete: there is no object at %" PRIx64
                                      "; the heap is damaged, or a collection was moving it",
                                      heap->damage);
}

static void add_root(struct heap_walk *walk, uint64_t object, enum walk_root_kind kind,
                     const char *name)
{
    VEC_PUSH(&walk->roots, (struct walk_root){object, kind, walk->field_names.size});
    if (kind >= WALK_ROOT_STATIC)
        buf_put(&walk->field_names, name, strlen(name) + 1);
}

static void add_roots(struct heap_walk *walk, struct dump_heap *heap)
{
    static const enum walk_root_kind kinds[] = {[DUMP_ROOT_HANDLE] = WALK_ROOT_STRONG,
                                                [DUMP_ROOT_FINALIZER] = WALK_ROOT_FINALIZER,
                                                [DUMP_ROOT_THREAD_STATIC] = WALK_ROOT_THREAD_STATIC,
                                                [DUMP_ROOT_STACK] = WALK_ROOT_LOCAL};
    VEC_FOREACH (root, &heap->roots)
        add_root(walk, root->reference.object,
                 root->handle_kind == DAC_HANDLE_PINNED ? WALK_ROOT_PINNING : kinds[root->kind],
                 "of a thread");
    SCOPED(map) statics = {0};
    dump_statics_name(heap->process, &statics);
    MAP_FOREACH (entry, &statics) {
        add_root(walk, dump_word(heap->process, *(const uint64_t *)map_key(&statics, entry)),
                 WALK_ROOT_STATIC, entry->pointer);
        free(entry->pointer);
    }
}

bool dump_graph_make(struct heap_graph *graph, struct dump_heap *heap, struct warnings *warnings,
                     struct error *error)
{
    SCOPED(heap_walk) walk = {.graph = graph,
                              .memory_limit = heap_memory_spare(),
                              .header.pointer_size = sizeof(uint64_t),
                              .begun = true,
                              .ended = true};
    if (!heap->gc.can_be_walked)
        return error_set(error, "a collection was moving the objects; take another dump");
    SCOPED_MEMORY heap_nodes frozen = {0};
    dump_roots_read(heap);
    add_roots(&walk, heap);
    if (!add_objects(&walk, heap, &frozen, error))
        return false;
    name_types(&walk, heap->process);
    if (heap->lacks_roots)
        warnings_add(warnings, "some roots cannot be read, so live objects may be missing");
    if (heap->process->lacks_names)
        warnings_add(warnings, "the dump lacks some types' names; `selftrace dump collect` takes "
                               "dumps that have them");
    if (!heap_walk_finish(&walk, warnings, error))
        return false;
    if (heap->process->target->forget)
        heap_graph_prune(graph, &frozen);
    return true;
}

/* The way from the child to the command. */
struct parcel {
    struct heap_graph *graph;
    struct warnings *warnings;
};

struct parcel_sizes {
    size_t types, nodes, edges, warnings, root;
};

static void write_text(const char *text, FILE *out)
{
    fputs(text ? text : "", out);
    putc('\0', out);
}

/* NULL for an empty one. */
static char *read_text(FILE *in)
{
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', in) > 1)
        return text;
    free(text);
    return NULL;
}

static bool write_parcel(struct dump_process *process, void *context, FILE *out,
                         struct error *error)
{
    (void)context;
    static struct dump_heap heap;
    static struct heap_graph graph;
    static struct warnings warnings;
    if (!dump_heap_open(&heap, process, error) || !dump_graph_make(&graph, &heap, &warnings, error))
        return false;
    VEC_RELEASE(&graph.addresses);
    struct parcel_sizes sizes = {graph.types.count, graph.nodes.count, graph.edges.count,
                                 warnings.lines.count, graph.root};
    fwrite(&sizes, sizeof sizes, 1, out);
    VEC_FOREACH (type, &graph.types) {
        write_text(type->name, out);
        write_text(type->module, out);
    }
    VEC_FOREACH (line, &warnings.lines)
        write_text(*line, out);
    fwrite(graph.edges.items, sizeof *graph.edges.items, sizes.edges, out);
    VEC_RELEASE(&graph.edges);
    fwrite(graph.nodes.items, sizeof *graph.nodes.items, sizes.nodes, out);
    return true;
}

static bool read_parcel(void *context, FILE *in)
{
    const struct parcel *parcel = context;
    struct heap_graph *graph = parcel->graph;
    struct parcel_sizes sizes;
    if (fread(&sizes, sizeof sizes, 1, in) != 1)
        return false;
    graph->root = (uint32_t)sizes.root;
    graph->pointer_size = sizeof(uint64_t);
    for (size_t i = 0; i < sizes.types; i++) {
        char *name = read_text(in);
        VEC_PUSH(&graph->types, (struct heap_type){name ? name : strdup(""), read_text(in)});
    }
    for (size_t i = 0; i < sizes.warnings; i++) {
        SCOPED_MEMORY char *line = read_text(in);
        warnings_add(parcel->warnings, "%s", line ? line : "");
    }
    (void)VEC_RESERVE(&graph->edges, sizes.edges);
    graph->edges.count = fread(graph->edges.items, sizeof *graph->edges.items, sizes.edges, in);
    (void)VEC_RESERVE(&graph->nodes, sizes.nodes);
    graph->nodes.count = fread(graph->nodes.items, sizeof *graph->nodes.items, sizes.nodes, in);
    return graph->nodes.count == sizes.nodes;
}

bool dump_graph_take(struct heap_graph *graph, const struct dump_target *target, const char *dac,
                     struct warnings *warnings, struct error *error)
{
    struct parcel parcel = {graph, warnings};
    return dump_examine(target, &(struct dump_question){dac, write_parcel, read_parcel, &parcel},
                        error);
}

bool dump_graph_load(struct heap_graph *graph, const char *path, const char *dac,
                     struct warnings *warnings, struct error *error)
{
    struct parcel parcel = {graph, warnings};
    struct dump_question question = {dac, write_parcel, read_parcel, &parcel};
    return core_is_file(path) ? dump_examine_file(path, &question, error)
                              : heap_file_load(graph, path, warnings, error);
}
