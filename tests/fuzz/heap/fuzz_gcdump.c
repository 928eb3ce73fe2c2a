/* A .gcdump is refused with a message, or can be analysed. */
#include "cli/heap/gcdump.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/heap/analyse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct heap_graph graph = {0};
    struct error error = {0};
    if (gcdump_read(&graph, data, size, NULL, &error))
        analyse(&graph);
    else if (!error.message[0])
        abort();
    heap_graph_release(&graph);
    return 0;
}
