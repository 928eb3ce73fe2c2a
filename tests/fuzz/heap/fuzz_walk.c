/* Events, each a byte of id, a byte of size and a payload, are refused or can be analysed. */
#include "cli/heap/walk.h"
#include "lib/base/cursor.h"
#include "lib/heap/walk_request.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/heap/analyse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct heap_graph graph = {0};
    struct heap_walk walk = {.graph = &graph, .memory_limit = UINT64_MAX};
    struct error error;
    bool ok = true;
    uint64_t time = 0;
    for (struct cursor in = cursor_over(data, size); ok && in.left > 0;) {
        struct nettrace_type type = {.provider = HEAP_WALK_PROVIDER, .event_id = cursor_u8(&in)};
        struct cursor payload = cursor_split(&in, cursor_u8(&in));
        struct nettrace_event event = {.type = &type,
                                       .timestamp = ++time,
                                       .payload = payload.at,
                                       .payload_size = (uint32_t)payload.left};
        ok = heap_walk_callbacks.event(&walk, &event, &error);
    }
    if (ok && heap_walk_finish(&walk, NULL, &error))
        analyse(&graph);
    heap_walk_release(&walk);
    heap_graph_release(&graph);
    return 0;
}
