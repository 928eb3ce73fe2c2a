#include "cli/dump/heap.h"

#define GENERATION_COUNT 5
#define SEGMENT_IS_FROZEN 1
#define MAX_HEAPS 4096
#define MAX_SEGMENTS (1U << 22)
#define MAX_BYTES (UINT64_C(1) << 44)
#define COMMIT_UNIT 4096

int dump_pair_order(const void *left, const void *right)
{
    return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_gap(struct dump_heap *heap, uint64_t start, uint64_t limit)
{
    if (start != 0 && start <= limit && limit < UINT64_MAX / 2)
        VEC_PUSH(&heap->gaps, (struct dump_pair){start, limit + DUMP_MIN_OBJECT});
}

/* Without regions one segment has the young generations, and counts here as one for each. */
static void split_young(struct dump_heap *heap, const struct dac_heap *own)
{
    for (int space = DUMP_GENERATION_1; space >= DUMP_GENERATION_0; space--) {
        struct dump_segment *older = &heap->segments.items[heap->segments.count - 1];
        struct dump_segment young = *older;
        young.space = (enum dump_space)space;
        young.start = young.committed_start = older->end = older->committed_end =
            MIN(MAX(own->generations[space].start, older->start), older->end);
        VEC_PUSH(&heap->segments, young);
    }
}

static bool read_segments(struct dump_heap *heap, const struct dac_heap *own)
{
    struct dac *dac = &heap->process->dac;
    struct dac_generation table[GENERATION_COUNT] = {0};
    uint32_t needed;
    if (!(heap->gc.is_server ? DAC_CALL(dac->sos8, DAC8_SERVER_GENERATIONS, own->address,
                                        GENERATION_COUNT, DAC_OUT(table), DAC_OUT(&needed))
                             : DAC_CALL(dac->sos8, DAC8_GENERATIONS, GENERATION_COUNT,
                                        DAC_OUT(table), DAC_OUT(&needed))))
        return false;
    add_gap(heap, table[0].allocation, table[0].allocation_limit);
    bool has_regions = table[0].first_segment != table[1].first_segment;
    for (int space = has_regions ? 0 : DUMP_GENERATION_2; space < GENERATION_COUNT; space++) {
        struct dac_segment data;
        for (uint64_t address = table[space].first_segment; address != 0; address = data.next) {
            if (heap->segments.count > MAX_SEGMENTS ||
                !DAC_CALL(dac->sos, DAC_SEGMENT, address, DAC_OUT(&data)))
                return false;
            bool is_young = address == own->young_segment;
            VEC_PUSH(&heap->segments,
                     (struct dump_segment){.start = data.first,
                                           .end = is_young ? own->allocated : data.allocated,
                                           .address = address,
                                           .committed_start = data.first - data.first % COMMIT_UNIT,
                                           .committed_end = data.committed,
                                           .heap = (uint32_t)(own - heap->heaps.items),
                                           .space = data.flags & SEGMENT_IS_FROZEN
                                                        ? DUMP_FROZEN
                                                        : (enum dump_space)space});
            if (is_young && !has_regions)
                split_young(heap, own);
        }
    }
    return true;
}

static bool read_heaps(struct dump_heap *heap)
{
    void *sos = heap->process->dac.sos;
    uint64_t addresses[MAX_HEAPS];
    uint32_t needed;
    if (!DAC_CALL(sos, DAC_GC, DAC_OUT(&heap->gc)) || heap->gc.heap_count - 1 >= MAX_HEAPS ||
        (heap->gc.is_server && !DAC_CALL(sos, DAC_SERVER_HEAPS, heap->gc.heap_count,
                                         DAC_OUT(addresses), DAC_OUT(&needed))))
        return false;
    for (uint32_t i = 0; i < heap->gc.heap_count; i++) {
        struct dac_heap own = {0};
        if (!(heap->gc.is_server ? DAC_CALL(sos, DAC_SERVER_HEAP, addresses[i], DAC_OUT(&own))
                                 : DAC_CALL(sos, DAC_WORKSTATION_HEAP, DAC_OUT(&own))))
            return false;
        VEC_PUSH(&heap->heaps, own);
        if (!read_segments(heap, &heap->heaps.items[i]))
            return false;
    }
    return true;
}

static int segment_order(const void *left, const void *right)
{
    const struct dump_segment *a = left, *b = right;
    return a->start != b->start ? ORDER_OF(a->start, b->start) : ORDER_OF(a->end, b->end);
}

/* A Mini dump has the segments' records, and of their objects only the few that stacks name. */
static bool is_in_target(const struct dump_target *target, const struct dump_segment *segment)
{
    for (uint64_t at = segment->start; at + sizeof at < segment->end;) {
        struct dump_range range = target->view(target->memory.context, at);
        if (!range.bytes || range.start + range.size <= at)
            return false;
        at = range.start + range.size;
    }
    return true;
}

bool dump_heap_open(struct dump_heap *heap, struct dump_process *process, struct error *error)
{
    *heap = (struct dump_heap){.process = process};
    bool is_whole = read_heaps(heap);
    VEC_SORT(&heap->segments, segment_order);
    uint64_t end = 0;
    VEC_FOREACH (segment, &heap->segments) {
        is_whole = is_whole && end <= segment->start && segment->start <= segment->end &&
                   segment->end - segment->start < MAX_BYTES &&
                   (process->target->has_all_memory || is_in_target(process->target, segment));
        segment->window = process->target->view(process->target->memory.context, segment->start);
        segment->first_mark = heap->mark_count;
        heap->mark_count += (segment->end - segment->start) / sizeof end + 1;
        end = segment->end;
    }
    VEC_FOREACH (thread, &process->threads)
        add_gap(heap, thread->data.allocation, thread->data.allocation_limit);
    struct dump_pair shared = {0};
    (void)DAC_CALL(process->dac.sos12, DAC12_SHARED_ALLOCATION, DAC_OUT(&shared.from),
                   DAC_OUT(&shared.to));
    add_gap(heap, shared.from, shared.to);
    VEC_SORT(&heap->gaps, dump_pair_order);
    return is_whole || error_set(error, "the dump lacks the heap, as a Mini or Triage dump does, "
                                        "or is damaged; take one with --type Heap or Full");
}

const struct dump_segment *dump_segment_search(struct dump_heap *heap, uint64_t address)
{
    size_t count = VEC_COUNT_UP_TO(&heap->segments, start, address);
    if (count == 0 || address >= heap->segments.items[count - 1].end)
        return NULL;
    return heap->recent[address / DUMP_REGION % DUMP_RECENT_SEGMENTS] =
               &heap->segments.items[count - 1];
}

bool dump_walk_skip(struct dump_walk *walk)
{
    const struct dump_heap *heap = walk->heap;
    for (;;) {
        if (!walk->segment || walk->next >= walk->segment->end) {
            if (walk->next_segment == heap->segments.count)
                return false;
            walk->segment = &heap->segments.items[walk->next_segment++];
            walk->next = walk->segment->start;
            walk->next_gap = VEC_COUNT_UP_TO(&heap->gaps, from, walk->next - 1);
            continue;
        }
        const struct dump_pair *gap =
            walk->next_gap < heap->gaps.count ? &heap->gaps.items[walk->next_gap] : NULL;
        if (!gap || gap->from > walk->next) {
            walk->stop = gap ? MIN(gap->from, walk->segment->end) : walk->segment->end;
            return true;
        }
        walk->next = gap->from == walk->next ? gap->to : walk->next;
        walk->next_gap++;
    }
}

uint64_t dump_object_around(struct dump_heap *heap, uint64_t address)
{
    const struct dump_segment *segment = dump_segment_find(heap, address);
    if (!segment)
        return 0;
    struct dump_walk walk = {.heap = heap,
                             .next_segment = (size_t)(segment - heap->segments.items)};
    while (dump_walk_next(&walk) && walk.object <= address)
        if (address < walk.next)
            return walk.object;
    return 0;
}

static ALWAYS_INLINE void put_run(struct dump_process *process, uint64_t at, uint64_t end,
                                  dump_addresses *out)
{
    for (; at < end; at += sizeof at) {
        uint64_t target = dump_word(process, at);
        if (target != 0)
            VEC_PUSH(out, target);
    }
}

void dump_references(struct dump_heap *heap, uint64_t object, dump_addresses *out)
{
    struct dump_process *process = heap->process;
    const struct dump_segment *segment = dump_segment_find(heap, object);
    if (!segment)
        return;
    process->window = segment->window;
    const struct managed_type *type = dump_type_of(process, object);
    if (!type)
        return;
    uint64_t size = dump_size(process, type, object);
    uint64_t end = MIN(object + size - CLR_OBJECT_HEADER, segment->end);
    if (type->repeats_from == 0) {
        VEC_FOREACH (run, &type->runs) {
            uint64_t at = object + MIN(run->offset, size);
            put_run(process, at, MIN(at + run->size + size, end), out);
        }
    } else {
        for (uint64_t at = object + MIN(type->repeats_from, size); at < end;)
            VEC_FOREACH (run, &type->runs) {
                put_run(process, at, MIN(at + run->size, end), out);
                at += MAX(run->size + run->offset, sizeof at);
            }
    }
    if (type->loader_object)
        VEC_PUSH(out, type->loader_object);
    for (size_t i = VEC_COUNT_UP_TO(&heap->dependents, from, object);
         i-- > 0 && heap->dependents.items[i].from == object;)
        VEC_PUSH(out, heap->dependents.items[i].to);
}
