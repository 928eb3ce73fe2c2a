/* Random graphs: dominators against their definition, links, and the way through a .gcdump. */
#include "cli/heap/census.h"
#include "cli/heap/dominators.h"
#include "cli/heap/gcdump.h"
#include "cli/heap/short_name.h"
#include "tests/unit/unit.h"

enum {
    MOST_NODES = 40,
    TYPES = 4,
    ROUNDS = 3000
};

/* Some references come with their nodes, and some are linked in afterwards. */
static void make_graph(struct heap_graph *graph, uint64_t *seed)
{
    *graph = (struct heap_graph){0};
    for (int i = 0; i < TYPES; i++)
        heap_graph_add_type(graph, strdup((char[]){(char)('A' + i), '\0'}));
    uint32_t count = 1 + (uint32_t)random_below(seed, MOST_NODES);
    uint64_t density = 2 + random_below(seed, 3);
    struct heap_link links[MOST_NODES];
    for (uint32_t node = 0; node < count; node++) {
        heap_graph_add_node(graph, (uint32_t)random_below(seed, TYPES),
                            1 + (uint32_t)random_below(seed, 1U << random_below(seed, 31)));
        for (uint64_t left = random_below(seed, density); left > 0; left--)
            assert_true(VEC_PUSH(&graph->edges, (uint32_t)random_below(seed, count)));
        links[node] = (struct heap_link){(uint32_t)random_below(seed, count),
                                         (uint32_t)random_below(seed, count)};
    }
    graph->root = (uint32_t)random_below(seed, count);
    size_t link_count = random_below(seed, count);
    assert_true(heap_graph_link(graph, links, link_count));
    for (size_t i = 0; i < link_count; i++) {
        uint32_t edge = graph->nodes.items[links[i].from].first_edge;
        while (graph->edges.items[edge] != links[i].to)
            edge++;
        assert_true(edge < heap_graph_edge_end(graph, links[i].from));
    }
}

/* The set of nodes that the root leads to while `removed` is gone. */
static uint64_t reachable_without(const struct heap_graph *graph, uint32_t removed)
{
    uint64_t reached = removed == graph->root ? 0 : UINT64_C(1) << graph->root % MOST_NODES;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < graph->nodes.count; node++) {
            for (uint32_t edge = graph->nodes.items[node].first_edge;
                 reached >> node & 1 && edge < heap_graph_edge_end(graph, node); edge++)
                reached |= (uint64_t)(graph->edges.items[edge] != removed)
                           << graph->edges.items[edge];
        }
    }
    return reached;
}

TEST(a_node_dominates_what_is_lost_without_it)
{
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct heap_graph graph;
        struct dominators tree;
        make_graph(&graph, &seed);
        dominators_init(&tree, &graph);
        assert_int_equal(tree.count, graph.nodes.count);
        uint64_t all = reachable_without(&graph, HEAP_NONE), dominated[MOST_NODES] = {0};
        for (uint32_t number = 1; number <= tree.count; number++) {
            for (uint32_t above = number; above != 0; above = tree.dominator[above])
                dominated[tree.node[above]] |= UINT64_C(1) << tree.node[number];
        }
        for (uint32_t node = 0; node < tree.count; node++)
            assert_int_equal(dominated[node] & all, all & ~reachable_without(&graph, node));
        dominators_release(&tree);
        heap_graph_release(&graph);
    }
}

TEST(a_type_retains_each_byte_once_and_each_object_has_one_path)
{
    uint64_t seed = 2;
    int checked = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct heap_graph graph;
        struct heap_census census = {0};
        struct error error;
        make_graph(&graph, &seed);
        assert_true(heap_census_take(&census, &graph, true, &error));
        struct heap_amount on_paths = {0};
        VEC_FOREACH (path, &census.paths)
            heap_amount_add(&on_paths, path->own);
        assert_memory_equal(&on_paths, &census.total, sizeof on_paths);

        uint64_t all = reachable_without(&graph, HEAP_NONE), freed = 0, bytes = 0;
        for (uint32_t node = 0; node < graph.nodes.count; node++)
            freed |= graph.nodes.items[node].type == 0 ? ~reachable_without(&graph, node) : 0;
        for (uint32_t node = 0; node < graph.nodes.count; node++)
            bytes += freed >> node & 1 ? graph.nodes.items[node].size : 0;
        VEC_FOREACH (kind, &census.kinds) {
            if (strcmp(kind->name, "A") == 0 && all + 1 == UINT64_C(1) << graph.nodes.count) {
                assert_int_equal(kind->retained_bytes, bytes);
                checked++;
            }
        }
        heap_census_release(&census);
        heap_graph_release(&graph);
    }
    assert_true(checked > 50);
}

TEST(a_graph_comes_back_from_a_gcdump)
{
    uint64_t seed = 3;
    for (int round = 0; round < ROUNDS / 10; round++) {
        struct heap_graph graph, back = {0};
        struct error error;
        char *bytes;
        size_t size;
        struct output_file file = {.stream = open_memstream(&bytes, &size)};
        make_graph(&graph, &seed);
        assert_true(gcdump_write(&graph, "test", &file, &error));
        fclose(file.stream);
        assert_true(gcdump_read(&back, bytes, size, NULL, &error));
        assert_int_equal(back.root, graph.root);
        assert_int_equal(back.nodes.count, graph.nodes.count);
        assert_int_equal(back.edges.count, graph.edges.count);
        for (size_t i = 0; i < graph.edges.count; i++)
            assert_int_equal(back.edges.items[i], graph.edges.items[i]);
        for (size_t i = 0; i < graph.nodes.count; i++) {
            const struct heap_node *node = &back.nodes.items[i];
            assert_int_equal(node->size, graph.nodes.items[i].size);
            assert_int_equal(node->first_edge, graph.nodes.items[i].first_edge);
            assert_int_equal(back.types.items[node->type].name[0], 'A' + graph.nodes.items[i].type);
        }
        free(bytes);
        heap_graph_release(&back);
        heap_graph_release(&graph);
    }
}

static void a_short_name_is_the_one_that_the_runtime_walks_with(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"Space.Outer<A>+Inner<B>[]", "Inner<A,B>[]"},
        {"Builder<A>+Box<Program+<>c+<<<Main>$>b__0_1>d>", "Box<A,Program+<>c+<<<Main>$>b__0_1>d>"},
        {"Builder<A>+Box<Of<B>+<<Run>g__Local|1_0>d<C>>", "Box<A,Of+<<Run>g__Local|1_0>d<B,C>>"},
        {"Outer+<<Cut>", "<<Cut>"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED_MEMORY char *name = heap_short_name(names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_dominates_what_is_lost_without_it),
        cmocka_unit_test(a_type_retains_each_byte_once_and_each_object_has_one_path),
        cmocka_unit_test(a_graph_comes_back_from_a_gcdump),
        cmocka_unit_test(a_short_name_is_the_one_that_the_runtime_walks_with),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
