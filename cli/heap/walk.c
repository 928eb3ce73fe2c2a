#include "cli/heap/walk.h"

#include <errno.h>

#include "lib/base/bytes.h"
#include "lib/events/runtime_events.h"

#define MAX_EXCESS_BYTES (UINT64_C(1) << 46)

enum {
    ROOT_ON_STACK = 0,
    ROOT_FINALIZER = 1,
    ROOT_HANDLE = 2,
    ROOT_IS_PINNING = 1,
    ROOT_IS_WEAK = 2,
    ROOT_IS_COUNTED = 8,
    STATIC_IS_THREAD_LOCAL = 1,
};

/* A type's name may come after its objects. */
static struct map_entry *type_of(struct heap_walk *walk, uint64_t id)
{
    bool added;
    struct map_entry *entry = map_add_u64(&walk->types, id, &added);
    if (added)
        VEC_PUSH(&walk->graph->types, (struct heap_type){0});
    return entry;
}

/* "List`1[System.Byte[]]" becomes "List<System.Byte[]>", as in dotnet-gcdump. */
static void rewrite_type_name(char *name)
{
    char *to = name;
    for (const char *at = name; *at; at++) {
        size_t arity = *at == '`' ? strspn(at + 1, "0123456789") : 0;
        if (arity > 0) {
            at += arity;
        } else if (at[0] == '[' && at[1] == ']') {
            *to++ = *at++;
            *to++ = *at;
        } else {
            *to++ = (char)(*at == '[' ? '<' : *at == ']' ? '>' : *at);
        }
    }
    *to = '\0';
}

/* Each of these takes one item of an event. */
typedef void item_fn(struct heap_walk *walk, struct cursor *in);

static void take_type(struct heap_walk *walk, struct cursor *in)
{
    struct bulk_type_fields told = decode_next_bulk_type(in, walk->header.pointer_size);
    for (uint32_t i = 0; i < told.TypeParameterCount && !in->failed; i++)
        decode_next_type_parameter(in, walk->header.pointer_size);
    struct map_entry *entry = type_of(walk, told.TypeID);
    struct heap_type *type = &walk->graph->types.items[map_index(&walk->types, entry)];
    if (told.Name.units == 0 || (walk->ended && type->name))
        return;
    entry->value = told.ModuleID;
    free(type->name);
    type->name = event_text_copy(told.Name);
    rewrite_type_name(type->name);
}

static void take_module(struct heap_walk *walk, struct cursor *in)
{
    struct module_fields module = decode_next_module(in, walk->header.pointer_size);
    struct map_entry *entry = map_add_u64(&walk->modules, module.ModuleID, NULL);
    free(entry->pointer);
    entry->pointer = event_text_copy(module.ModuleILPath);
}

static void take_root(struct heap_walk *walk, struct cursor *in)
{
    struct bulk_root_fields told = decode_next_bulk_root(in, walk->header.pointer_size);
    struct walk_root root = {.address = told.RootedNodeAddress, .kind = WALK_ROOT_OTHER};
    uint8_t kind = told.GCRootKind;
    uint32_t flags = told.GCRootFlag;
    if (kind == ROOT_ON_STACK)
        root.kind = WALK_ROOT_LOCAL;
    else if (flags & ROOT_IS_COUNTED)
        root.kind = WALK_ROOT_COM;
    else if (kind == ROOT_FINALIZER)
        root.kind = WALK_ROOT_FINALIZER;
    else if (kind == ROOT_HANDLE)
        root.kind = flags & ROOT_IS_PINNING ? WALK_ROOT_PINNING : WALK_ROOT_STRONG;
    if (!(flags & ROOT_IS_WEAK))
        VEC_PUSH(&walk->roots, root);
}

static void take_static(struct heap_walk *walk, struct cursor *in)
{
    struct bulk_static_fields told = decode_next_bulk_static(in, walk->header.pointer_size);
    struct walk_root root = {.address = told.ObjectID, .name = walk->field_names.size};
    root.kind = told.Flags & STATIC_IS_THREAD_LOCAL ? WALK_ROOT_THREAD_STATIC : WALK_ROOT_STATIC;
    event_text_put(&walk->field_names, told.FieldName);
    buf_put_u8(&walk->field_names, '\0');
    VEC_PUSH(&walk->roots, root);
}

static void take_dependent(struct heap_walk *walk, struct cursor *in)
{
    struct bulk_dependent_fields told = decode_next_bulk_dependent(in, walk->header.pointer_size);
    struct walk_dependent dependent = {.key = told.GCKeyNodeID, .value = told.GCValueNodeID};
    VEC_PUSH(&walk->dependents, dependent);
}

bool heap_walk_add_object(struct heap_walk *walk, uint64_t address, uint64_t type_id, uint64_t size,
                          uint64_t edges)
{
    struct heap_graph *graph = walk->graph;
    const struct map_entry *type = type_of(walk, type_id);
    struct heap_node node = {(uint32_t)map_index(&walk->types, type),
                             (uint32_t)MIN(size, HEAP_MAX_NODE_BYTES),
                             (uint32_t)walk->targets_promised};
    struct walk_excess excess = {(uint32_t)graph->nodes.count, size - node.size};
    if (edges > HEAP_MAX_EDGES - walk->targets_promised || graph->nodes.count == HEAP_MAX_NODES ||
        excess.bytes > MAX_EXCESS_BYTES - walk->excess_bytes)
        return false;
    walk->targets_promised += edges;
    walk->excess_bytes += excess.bytes;
    if (excess.bytes > 0)
        VEC_PUSH(&walk->excesses, excess);
    VEC_PUSH(&graph->nodes, node);
    VEC_PUSH(&graph->addresses, address);
    return true;
}

static void take_node(struct heap_walk *walk, struct cursor *in)
{
    struct bulk_node_fields told = decode_next_bulk_node(in, walk->header.pointer_size);
    if (!heap_walk_add_object(walk, told.Address, told.TypeID, told.Size, told.EdgeCount))
        cursor_fail(in);
}

static void take_edge(struct heap_walk *walk, struct cursor *in)
{
    uint64_t target = decode_next_bulk_edge(in, walk->header.pointer_size).Value;
    address_queue_add(&walk->targets, target);
}

static inline void take_items(struct heap_walk *walk, struct cursor *in, uint32_t count,
                              item_fn *take)
{
    for (; count > 0 && !in->failed; count--)
        take(walk, in);
}

/* The streams of different threads are not in order, so a collection's end is matched by time. */
static bool is_of_this_walk(struct heap_walk *walk, const struct nettrace_event *event)
{
    if (!walk->begun) {
        walk->begun = true;
        walk->begin_ticks = event->timestamp;
        walk->ended = walk->end_ticks > event->timestamp;
        walk->graph->process_id = event->process_id ? event->process_id : walk->header.process_id;
    }
    bool later = walk->ended && event->timestamp > walk->end_ticks;
    walk->has_later_walk |= later;
    return !later;
}

static void take_bulk(struct heap_walk *walk, uint32_t id, struct cursor *in)
{
    uint32_t pointer_size = walk->header.pointer_size;
    if (id == CLR_BULK_STATICS) {
        take_items(walk, in, decode_next_bulk_statics(in, pointer_size).Count, take_static);
        return;
    }
    struct bulk_fields bulk = decode_next_bulk(in, pointer_size);
    walk->has_gap |= bulk.Index != walk->next_index[id - CLR_BULK_ROOTS]++;
    if (walk->has_gap)
        return;
    if (id == CLR_BULK_NODES)
        take_items(walk, in, bulk.Count, take_node);
    else if (id == CLR_BULK_EDGES)
        take_items(walk, in, bulk.Count, take_edge);
    else
        take_items(walk, in, bulk.Count, id == CLR_BULK_ROOTS ? take_root : take_dependent);
}

bool heap_walk_has_event(const struct nettrace_event *event)
{
    uint32_t id = event->type->event_id;
    return ((id >= CLR_BULK_ROOTS && id <= CLR_BULK_EDGES) || id == CLR_BULK_STATICS) &&
           strcmp(event->type->provider, RUNTIME_PROVIDER) == 0;
}

static void dispatch(struct heap_walk *walk, const struct nettrace_event *event, struct cursor *in)
{
    uint32_t id = event->type->event_id;
    if (heap_walk_has_event(event) && is_of_this_walk(walk, event))
        take_bulk(walk, id, in);
    if (event_is_of(event->type, RUNDOWN_PROVIDER, RUNDOWN_MODULE_AT_END))
        take_module(walk, in);
    if (strcmp(event->type->provider, RUNTIME_PROVIDER) != 0)
        return;
    if (id == CLR_MODULE_LOAD)
        take_module(walk, in);
    if (id == CLR_BULK_TYPES)
        take_items(walk, in, decode_next_bulk_types(in, walk->header.pointer_size).Count,
                   take_type);
    if (id == CLR_GC_START && !walk->begun)
        walk->lost = 0;
    if (id == CLR_GC_STOP && !walk->ended) {
        walk->end_ticks = MAX(walk->end_ticks, event->timestamp);
        walk->ended = walk->begun && event->timestamp >= walk->begin_ticks;
    }
}

static uint64_t memory_used(const struct heap_walk *walk)
{
    return walk->graph->nodes.count * (sizeof(struct heap_node) + sizeof(uint64_t)) +
           address_queue_memory(&walk->targets) + walk->roots.count * sizeof(struct walk_root) +
           walk->dependents.count * sizeof(struct walk_dependent);
}

bool heap_walk_check_memory(const struct heap_walk *walk, struct error *error)
{
    if (memory_used(walk) <= walk->memory_limit)
        return true;
    error_set(error,
              "the snapshot is incomplete: after %zu objects, this command had used the %s "
              "that can be spared under its memory limit",
              walk->graph->nodes.count, bytes_text(walk->memory_limit).text);
    error->code = ENOMEM;
    return false;
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    struct heap_walk *walk = context;
    struct cursor in = event_payload(event);
    if (walk->begun && event->process_id != 0 && event->process_id != walk->graph->process_id)
        return true;
    dispatch(walk, event, &in);
    if (!in.failed)
        return heap_walk_check_memory(walk, error);
    error_set(error,
              "the snapshot is incomplete: an event with the id %u is damaged, or the "
              "heap is beyond the limits",
              event->type->event_id);
    error->code = EBADMSG;
    return false;
}

static bool on_header(void *context, const struct nettrace_header *header, struct error *error)
{
    (void)error;
    ((struct heap_walk *)context)->header = *header;
    return true;
}

/* Also after the end: small events still fit in a full buffer, and the gap shows only past them. */
static void on_lost(void *context, uint64_t count)
{
    ((struct heap_walk *)context)->lost += count;
}

const struct nettrace_callbacks heap_walk_callbacks = {
    .header = on_header, .event = on_event, .lost = on_lost};

void heap_walk_release(struct heap_walk *walk)
{
    MAP_FOREACH (module, &walk->modules)
        free(module->pointer);
    map_release(&walk->modules);
    map_release(&walk->types);
    buf_release(&walk->field_names);
    address_queue_release(&walk->targets);
    VEC_RELEASE(&walk->roots);
    VEC_RELEASE(&walk->dependents);
    VEC_RELEASE(&walk->excesses);
}
