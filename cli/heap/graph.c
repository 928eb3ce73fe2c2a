#include "cli/heap/graph.h"

#include <errno.h>

#include "lib/base/bytes.h"
#include "lib/heap/walk_request.h"
#include "lib/proc/container.h"

void heap_graph_release(struct heap_graph *graph)
{
    VEC_FOREACH (type, &graph->types) {
        free(type->name);
        free(type->module);
    }
    VEC_RELEASE(&graph->types);
    VEC_RELEASE(&graph->nodes);
    VEC_RELEASE(&graph->edges);
    VEC_RELEASE(&graph->addresses);
}

uint32_t heap_graph_add_type(struct heap_graph *graph, char *name)
{
    VEC_PUSH(&graph->types, (struct heap_type){.name = name});
    return (uint32_t)graph->types.count - 1;
}

uint32_t heap_graph_add_node(struct heap_graph *graph, uint32_t type, uint32_t size)
{
    if (graph->nodes.count == HEAP_MAX_NODES)
        return HEAP_NONE;
    VEC_PUSH(&graph->nodes, (struct heap_node){type, size, (uint32_t)graph->edges.count});
    return (uint32_t)graph->nodes.count - 1;
}

static int compare_links(const void *left, const void *right)
{
    const struct heap_link *a = left, *b = right;
    return a->from != b->from ? ORDER_OF(a->from, b->from) : ORDER_OF(a->to, b->to);
}

/* From the end, so that the edges move up in place. `count` links are still to go below. */
bool heap_graph_link(struct heap_graph *graph, struct heap_link *links, size_t count)
{
    if (count == 0)
        return true;
    if (count > HEAP_MAX_EDGES - graph->edges.count)
        return false;
    (void)VEC_RESERVE(&graph->edges, count);
    qsort(links, count, sizeof *links, compare_links);
    uint32_t *edges = graph->edges.items;
    size_t end = graph->edges.count;
    graph->edges.count += count;
    for (size_t node = graph->nodes.count; count > 0 && node-- > 0;) {
        for (; count > 0 && links[count - 1].from == node; count--)
            edges[end + count - 1] = links[count - 1].to;
        uint32_t *first = &graph->nodes.items[node].first_edge;
        for (; end > *first; end--)
            edges[end + count - 1] = edges[end - 1];
        *first += (uint32_t)count;
    }
    return true;
}

static void mark_reached(const struct heap_graph *graph, heap_nodes *pending, uint32_t *marks)
{
    VEC_FOREACH (node, pending)
        marks[*node] = 1;
    while (pending->count > 0) {
        uint32_t node = pending->items[--pending->count], end = heap_graph_edge_end(graph, node);
        for (uint32_t edge = graph->nodes.items[node].first_edge; edge < end; edge++) {
            uint32_t target = graph->edges.items[edge];
            if (marks[target] == 0)
                VEC_PUSH(pending, target);
            marks[target] = 1;
        }
    }
}

void heap_graph_prune(struct heap_graph *graph, heap_nodes *kept)
{
    uint32_t *places = calloc(graph->nodes.count, sizeof *places);
    VEC_PUSH(kept, graph->root);
    mark_reached(graph, kept, places);
    uint32_t count = 0, edges = 0, addresses = 0;
    for (size_t node = 0; node < graph->nodes.count; node++)
        places[node] = places[node] ? count++ : HEAP_NONE;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (places[node] == HEAP_NONE)
            continue;
        struct heap_node old = graph->nodes.items[node];
        uint32_t end = heap_graph_edge_end(graph, node);
        graph->nodes.items[places[node]] = (struct heap_node){old.type, old.size, edges};
        for (uint32_t edge = old.first_edge; edge < end; edge++)
            graph->edges.items[edges++] = places[graph->edges.items[edge]];
        if (node < graph->addresses.count)
            graph->addresses.items[addresses++] = graph->addresses.items[node];
    }
    graph->root = places[graph->root];
    graph->nodes.count = count;
    graph->edges.count = edges;
    graph->addresses.count = addresses;
    free(places);
}

uint64_t heap_memory_spare(void)
{
    SCOPED(container) own = {0};
    container_init(&own, 0, getenv(CONTAINER_STAND_IN_VARIABLE));
    uint64_t room = container_memory_room(&own);
    return heap_walk_buffer_limit(room);
}

bool heap_memory_check(uint64_t bytes, const char *what, struct error *error)
{
    enum {
        NOT_WORTH_ASKING = 4 << 20
    };
    uint64_t spare = bytes < NOT_WORTH_ASKING ? UINT64_MAX : heap_memory_spare();
    if (bytes <= spare)
        return true;
    error_set(error,
              "%s needs about %s, and only %s can be spared under the memory limit; "
              "copy a .gcdump to a larger machine",
              what, bytes_text(bytes).text, bytes_text(spare).text);
    error->code = ENOMEM;
    return false;
}
