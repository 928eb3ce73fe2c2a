#include "cli/dump/roots.h"

#define REFERENCE_IS_INTERIOR 1
#define THREAD_IS_UNSTARTED 0x400 /* it may have an id already, but has no stack to walk */
#define MAX_HANDLE_TABLES 1024
#define MAX_ROOTS (1U << 27)
#define BATCH 256
#define RING 16
/* A thread's record points at its block of thread statics, which points back. */
#define THREAD_RECORD_BYTES 2048
#define STATICS_ARRAY 8
#define STATICS_THREAD 24
/* So does its chain of the references that the runtime's own code holds on the stack. */
#define GUARD_THREAD 8
#define GUARD_REFERENCES 16
#define GUARD_COUNT 24
#define MAX_GUARDED 4096
#define MAX_GUARD_DISTANCE (1U << 20)

/* Gives their number, and keeps them where they are more than the heap has. */
static size_t enumerate_handles(struct dump_heap *heap)
{
    SCOPED_VEC(struct dac_handle) found = {0};
    void *list = NULL;
    (void)DAC_CALL(heap->process->dac.sos, DAC_HANDLES, DAC_OUT(&list));
    for (uint32_t count = BATCH; count == BATCH && found.count < MAX_ROOTS; found.count += count) {
        (void)VEC_RESERVE(&found, BATCH);
        count = 0;
        dac_call(list, DAC_ENUMERATOR_NEXT,
                 (uint64_t[6]){BATCH, DAC_OUT(found.items + found.count), DAC_OUT(&count)});
    }
    (void)DAC_CALL(list, DAC_RELEASE, 0);
    if (found.count > heap->handles.count) {
        heap->handles.count = 0;
        VEC_FOREACH (handle, &found)
            VEC_PUSH(&heap->handles, *handle);
    }
    return found.count;
}

/*
 * The DAC looks in one table of handles for each heap in use, but the server collector gives up
 * heaps and keeps their tables. So it is told of ever more heaps, until that is too many.
 */
static void find_hidden_handles(struct dump_heap *heap)
{
    struct dac *dac = &heap->process->dac;
    struct dac_gc gc;
    (void)DAC_CALL(dac->process, DAC_FLUSH, 0);
    if (!DAC_CALL(dac->sos, DAC_GC, DAC_OUT(&gc)) ||
        dump_number(heap->process, dac->last_number, sizeof gc.heap_count) != gc.heap_count)
        return;
    dac->changed_address = dac->last_number;
    dac->changed_number = gc.heap_count;
    do {
        dac->changed_number++;
        (void)DAC_CALL(dac->process, DAC_FLUSH, 0);
    } while (enumerate_handles(heap) >= heap->handles.count &&
             dac->changed_number < MAX_HANDLE_TABLES);
    dac->changed_address = 0;
    (void)DAC_CALL(dac->process, DAC_FLUSH, 0);
}

void dump_handles_read(struct dump_heap *heap)
{
    if (heap->has_handles)
        return;
    heap->has_handles = true;
    heap->lacks_roots |= enumerate_handles(heap) == 0;
    if (heap->gc.is_server && !heap->lacks_roots)
        find_hidden_handles(heap);
    VEC_FOREACH (handle, &heap->handles)
        if (handle->kind == DAC_HANDLE_DEPENDENT && handle->dependent)
            VEC_PUSH(
                &heap->dependents,
                (struct dump_pair){dump_word(heap->process, handle->address), handle->dependent});
    VEC_SORT(&heap->dependents, dump_pair_order);
}

static void add_root(struct dump_heap *heap, struct dump_root root, uint64_t address)
{
    root.reference.address = address;
    root.reference.object = dump_word(heap->process, address);
    if (root.reference.object)
        VEC_PUSH(&heap->roots, root);
}

/* From .NET 9 on no handle holds them, and the DAC does not tell of them. */
static void add_thread_statics(struct dump_heap *heap, const struct dump_thread *thread)
{
    struct dump_process *process = heap->process;
    for (uint64_t at = 0; at < THREAD_RECORD_BYTES; at += sizeof at) {
        uint64_t block = dump_word(process, thread->address + at);
        if (dump_word(process, block + STATICS_THREAD) == thread->address &&
            dump_word(process, dump_word(process, block + STATICS_ARRAY)) ==
                process->common.object_array) {
            add_root(
                heap,
                (struct dump_root){.kind = DUMP_ROOT_THREAD_STATIC, .os_id = thread->data.os_id},
                block + STATICS_ARRAY);
            return;
        }
    }
}

/* Gives the next one, further up the stack; or 0. */
static uint64_t add_guard(struct dump_heap *heap, const struct dump_thread *thread, uint64_t guard)
{
    struct dump_process *process = heap->process;
    if (dump_word(process, guard + GUARD_THREAD) != thread->address)
        return 0;
    uint64_t references = dump_word(process, guard + GUARD_REFERENCES);
    uint32_t count = (uint32_t)dump_word(process, guard + GUARD_COUNT);
    if (count > MAX_GUARDED || MAX(references, guard) - MIN(references, guard) > MAX_GUARD_DISTANCE)
        return 0;
    for (uint64_t at = references; count-- > 0; at += sizeof at) {
        struct dump_root root = {.kind = DUMP_ROOT_STACK, .os_id = thread->data.os_id};
        root.reference.address = at;
        root.reference.object = dump_object_around(heap, dump_word(process, at));
        if (root.reference.object)
            VEC_PUSH(&heap->roots, root);
    }
    return dump_word(process, guard);
}

/* The DAC does not tell of these either. */
static void add_guards(struct dump_heap *heap, const struct dump_thread *thread)
{
    for (uint64_t at = 0; at < THREAD_RECORD_BYTES; at += sizeof at) {
        uint64_t guard = dump_word(heap->process, thread->address + at);
        for (unsigned i = 0; guard != 0 && i < MAX_GUARDED; i++)
            guard = add_guard(heap, thread, guard);
    }
}

static void add_stack(struct dump_heap *heap, uint32_t os_id)
{
    void *list = NULL;
    heap->lacks_roots |=
        !DAC_CALL(heap->process->dac.sos, DAC_STACK_REFERENCES, os_id, DAC_OUT(&list));
    while (list && heap->roots.count < MAX_ROOTS) {
        struct dump_root root = {.kind = DUMP_ROOT_STACK, .os_id = os_id};
        uint32_t count = 0;
        heap->lacks_roots |=
            dac_call(list, DAC_ENUMERATOR_NEXT,
                     (uint64_t[6]){1, DAC_OUT(&root.reference), DAC_OUT(&count)}) < 0;
        if (count == 0)
            break;
        if (root.reference.flags & REFERENCE_IS_INTERIOR)
            root.reference.object = dump_object_around(heap, root.reference.object);
        if (root.reference.object)
            VEC_PUSH(&heap->roots, root);
    }
    (void)DAC_CALL(list, DAC_RELEASE, 0);
}

void dump_roots_read(struct dump_heap *heap)
{
    if (heap->has_roots)
        return;
    heap->has_roots = true;
    dump_handles_read(heap);
    VEC_FOREACH (handle, &heap->handles)
        if (handle->is_strong && handle->kind != DAC_HANDLE_DEPENDENT)
            add_root(heap, (struct dump_root){.handle_kind = handle->kind}, handle->address);
    VEC_FOREACH (own, &heap->heaps) {
        uint64_t from = own->finalizable_ends[DUMP_READY_FROM];
        uint64_t size =
            MIN(own->finalizable_ends[DUMP_READY_TO] - from, heap->mark_count * sizeof from);
        for (uint64_t at = 0; at < size; at += sizeof at)
            add_root(heap, (struct dump_root){.kind = DUMP_ROOT_FINALIZER}, from + at);
    }
    VEC_FOREACH (thread, &heap->process->threads) {
        if (thread->index < 0 || (thread->data.state & THREAD_IS_UNSTARTED))
            continue;
        if (heap->process->clr.layout.version > 8)
            add_thread_statics(heap, thread);
        add_stack(heap, thread->data.os_id);
        add_guards(heap, thread);
    }
}

uint8_t *dump_marks_new(const struct dump_heap *heap)
{
    return calloc(heap->mark_count / 8 + 1, 1);
}

static void mark_live(struct dump_heap *heap)
{
    dump_roots_read(heap);
    heap->live = dump_marks_new(heap);
    SCOPED_MEMORY dump_addresses pending = {0};
    VEC_FOREACH (root, &heap->roots)
        VEC_PUSH(&pending, root->reference.object);
    /* An object waits in a ring while its memory is fetched, which is most of the time it takes. */
    uint64_t ring[RING] = {0};
    for (size_t turn = 0, waiting = 0; pending.count > 0 || waiting > 0; turn++) {
        uint64_t *slot = &ring[turn % RING];
        if (*slot)
            dump_references(heap, *slot, &pending);
        waiting -= *slot != 0;
        *slot = pending.count > 0 ? pending.items[--pending.count] : 0;
        *slot = dump_mark(heap, heap->live, *slot) ? *slot : 0;
        waiting += *slot != 0;
        struct dump_range window =
            *slot ? dump_segment_find(heap, *slot)->window : (struct dump_range){0};
        if (*slot - window.start < window.size)
            __builtin_prefetch(window.bytes + (*slot - window.start));
    }
}

bool dump_is_live(struct dump_heap *heap, uint64_t object)
{
    if (!heap->live)
        mark_live(heap);
    const struct dump_segment *segment = dump_segment_find(heap, object);
    return segment && dump_has_mark(heap->live, dump_mark_in(segment, object));
}
