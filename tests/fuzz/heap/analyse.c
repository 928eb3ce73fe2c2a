#include "tests/fuzz/heap/analyse.h"

#include "cli/diff/heap_diff.h"
#include "cli/heap/report.h"

void analyse(struct heap_graph *graph)
{
    struct heap_diff diff = {.paths = {"a", "b"}, .rows = 10, .width = 80};
    struct error error;
    struct buf out = {0};
    if (!heap_census_take(&diff.sides[SIDE_B], graph, true, &error))
        abort();
    VEC_FOREACH (kind, &diff.sides[SIDE_B].kinds) {
        if (kind->retained_bytes < kind->own.bytes ||
            kind->retained_bytes > diff.sides[SIDE_B].total.bytes)
            abort();
    }
    graph->root = 0;
    for (size_t i = 0; i < graph->nodes.count; i += 2)
        graph->nodes.items[i].size = 0;
    if (!heap_census_take(&diff.sides[SIDE_A], graph, false, &error) ||
        !heap_growth_init(&diff.growth, diff.sides))
        abort();
    for (int json = 0; json <= 1; json++) {
        heap_report(&out, &diff.sides[SIDE_B],
                    &(struct heap_report_options){.json = json, .rows = 10, .paths = 3},
                    &diff.warnings);
        heap_diff_put(&out, &diff, json);
    }
    if (out.failed || memchr(out.data, '\033', out.size))
        abort();
    buf_release(&out);
    heap_diff_release(&diff);
}
