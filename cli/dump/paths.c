#include "cli/dump/paths.h"

/* Counts each object's referrers in `ends`. With `referrers`, it fills that from those ends down.
 */
static void visit_references(struct dump_paths *paths, struct dump_heap *heap, uint32_t *ends,
                             uint32_t *referrers)
{
    SCOPED_MEMORY dump_addresses targets = {0};
    for (uint32_t from = 0; from < paths->objects.count; from++) {
        targets.count = 0;
        dump_references(heap, paths->objects.items[from], &targets);
        VEC_FOREACH (target, &targets) {
            uint32_t to = address_index_find(&paths->index, *target);
            if (to != HEAP_NONE && referrers)
                referrers[--ends[to]] = from;
            else if (to != HEAP_NONE)
                ends[to]++;
        }
    }
}

bool dump_paths_find(struct dump_paths *paths, struct dump_heap *heap, uint64_t target,
                     struct error *error)
{
    *paths = (struct dump_paths){0};
    dump_handles_read(heap);
    for (struct dump_walk walk = {.heap = heap}; dump_walk_next(&walk);)
        if (walk.object == target || (!walk.type->data.is_free && dump_is_live(heap, walk.object)))
            VEC_PUSH(&paths->objects, walk.object);
    size_t count = paths->objects.count;
    if (count > HEAP_MAX_NODES)
        return error_set(error, "the heap has too many objects");
    if (!address_index_init(&paths->index, paths->objects.items, count, error))
        return false;
    uint32_t first = address_index_find(&paths->index, target);
    if (first == HEAP_NONE)
        return error_set(error, "no object of the heap begins there; dumpheap lists them");
    uint32_t *bounds = paths->bounds = calloc(count + 1, sizeof *bounds);
    visit_references(paths, heap, bounds, NULL);
    for (size_t i = 1; i <= count; i++)
        if (__builtin_add_overflow(bounds[i], bounds[i - 1], &bounds[i]))
            return error_set(error, "the heap has too many references");
    uint32_t *referrers = paths->referrers = calloc(bounds[count] + (size_t)1, sizeof *referrers);
    visit_references(paths, heap, bounds, referrers);
    paths->toward = calloc(count + 1, sizeof *paths->toward);
    paths->toward[first] = first + 1;
    SCOPED_VEC(uint32_t) queue = {0};
    VEC_PUSH(&queue, first);
    for (size_t i = 0; i < queue.count; i++) {
        uint32_t to = queue.items[i];
        for (uint32_t k = bounds[to]; k < bounds[to + 1]; k++)
            if (paths->toward[referrers[k]] == 0) {
                paths->toward[referrers[k]] = to + 1;
                VEC_PUSH(&queue, referrers[k]);
            }
    }
    return true;
}

uint64_t dump_paths_next(struct dump_paths *paths, uint64_t object)
{
    uint32_t index = address_index_find(&paths->index, object);
    return index != HEAP_NONE && paths->toward[index]
               ? paths->objects.items[paths->toward[index] - 1]
               : 0;
}

void dump_paths_release(struct dump_paths *paths)
{
    VEC_RELEASE(&paths->objects);
    address_index_release(&paths->index);
    free(paths->bounds);
    free(paths->referrers);
    free(paths->toward);
}
