#include "cli/dump/awaits.h"

#include "cli/dump/roots.h"
#include "cli/dump/semaphores.h"
#include "cli/dump/tasks.h"
#include "lib/clr/awaits.h"
#include "lib/events/decoder.h"

#define MAX_ROUTE 1024
#define MAX_PROMISES 64
#define MAX_LESSONS 16
#define TASK_INVOKED 0x20000 /* its delegate has begun */

struct search {
    struct dump_heap *heap;
    struct dump_process *process;
    struct clr_scene scene;
    struct dump_tasks tasks;
    struct semaphores semaphores;
    dump_addresses methods;  /* boxes, and tasks of runtime-async methods */
    struct map sources;      /* by what goes on, a pending task that it waits for */
    struct map callers;      /* the awaiters of other methods */
    struct dump_pair mended; /* see read_mended */
};

struct frame {
    struct clr_awaiter awaiter;
    uint64_t object; /* its box or continuation */
    uint64_t fields; /* of its state machine */
};

static const struct {
    const char *type; /* a part of its name, before any arguments */
    enum await_cause cause;
} causes[] = {
    {"SemaphoreSlim+TaskNode", AWAIT_SEMAPHORE},
    {"Task+DelayPromise", AWAIT_TIMER},
    {"System.Threading.PeriodicTimer", AWAIT_TIMER},
    {".Sockets.", AWAIT_SOCKET},
    {"System.IO.Pipelines.", AWAIT_PIPE},
    {"System.Threading.Channels.", AWAIT_CHANNEL},
};

static enum await_cause cause_by_name(struct dump_process *process, uint64_t object)
{
    const char *name = dump_type_name(process, dump_type_of(process, object));
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (memmem(name, strcspn(name, "<"), causes[i].type, strlen(causes[i].type)))
            return causes[i].cause;
    return AWAIT_OTHER;
}

/* Each round may meet more modules, whose names are then read. */
static bool learn_shape(struct clr_scene *scene, uint64_t type, struct clr_shape *shape,
                        struct error *error)
{
    for (int i = 0; i < MAX_LESSONS; i++) {
        scene->is_unsure = false;
        *shape = clr_shape_of_type(scene, type);
        if (!scene->is_unsure)
            break;
        if (!clr_cast_learn(scene->cast, scene->clr, error))
            return error_prefix(error, "this runtime's awaits cannot be read");
    }
    return true;
}

static bool find_methods(struct search *search, struct error *error)
{
    enum {
        UNKNOWN,
        OTHER,
        TASK,
        POOLED,
        SEMAPHORE
    };
    SCOPED_VEC(uint8_t) kinds = {0}; /* by type */
    for (struct dump_walk walk = {.heap = search->heap}; dump_walk_next(&walk);) {
        while (kinds.count <= walk.type->index)
            VEC_PUSH(&kinds, UNKNOWN);
        uint8_t *kind = &kinds.items[walk.type->index];
        struct clr_shape shape;
        if (*kind == UNKNOWN) {
            if (!learn_shape(&search->scene, walk.type->address, &shape, error))
                return false;
            bool is_method = shape.role == CLR_ROLE_BOX || shape.role == CLR_ROLE_DISPATCHER;
            *kind = is_method ? (shape.traits & CLR_TRAIT_POOLED ? POOLED : TASK) : OTHER;
            if (!strcmp(dump_type_name(search->process, walk.type), SEMAPHORE_TYPE))
                *kind = SEMAPHORE;
        }
        if (*kind == POOLED || (*kind == TASK && dump_task_at(&search->tasks, walk.object)))
            VEC_PUSH(&search->methods, walk.object);
        else if (*kind == SEMAPHORE)
            semaphores_add(&search->semaphores, walk.object);
    }
    return true;
}

/* Of the tasks of a WhenAny, a timer is mostly the timeout of the other. */
static void find_sources(struct search *search)
{
    VEC_FOREACH (task, &search->tasks.all)
        for (size_t i = task->first; i < task->end; i++) {
            struct map_entry *source =
                map_add_u64(&search->sources, search->tasks.continuations.items[i], NULL);
            if (!source->value || cause_by_name(search->process, source->value) == AWAIT_TIMER)
                source->value = task->object;
        }
}

/* The scene's target, in which the next runtime-async method's address is always relocated. */
static bool read_mended(void *context, uint64_t address, void *to, size_t size)
{
    const struct search *search = context;
    const struct clr_target *memory = &search->process->target->memory;
    if (address != search->mended.from || size != sizeof address)
        return memory->read(memory->context, address, to, size);
    memcpy(to, &search->mended.to, size);
    return true;
}

/* The box or the continuation that a chain's next awaiter is, if it has one. */
static uint64_t look_ahead(struct search *search, struct clr_chain chain)
{
    struct clr_scene *scene = &search->scene;
    for (int i = 0; i < MAX_PROMISES && (chain.next | chain.continuation); i++) {
        if (chain.continuation) {
            search->mended = dump_frame_code(search->process, chain.continuation);
            if (search->mended.to)
                return chain.continuation;
            chain.continuation =
                dump_word(search->process, chain.continuation + CLR_CONTINUATION_NEXT);
            continue;
        }
        struct clr_shape shape = clr_shape_of(scene, chain.next);
        if (shape.role == CLR_ROLE_BOX)
            return chain.next;
        if (shape.role == CLR_ROLE_DISPATCHER)
            chain.continuation = clr_slot(scene, chain.next, shape, CLR_SECOND);
        uint64_t next = clr_slot(scene, chain.next, shape, CLR_NEXT);
        chain.next = shape.role == CLR_ROLE_LIST ? 0 : next;
        for (uint64_t k = 0;
             !chain.next && next && k < MIN(dump_length(search->process, next), MAX_PROMISES); k++)
            chain.next = dump_word(search->process, next + CLR_ARRAY_ITEMS + k * sizeof next);
    }
    return 0;
}

static bool next_frame(struct search *search, struct clr_chain *chain, struct frame *frame)
{
    frame->object = look_ahead(search, *chain);
    if (!clr_chain_next(chain, &search->scene, &frame->awaiter))
        return false;
    struct clr_shape box = clr_shape_of(&search->scene, frame->object);
    frame->fields = frame->object + box.at[CLR_SECOND];
    if (box.traits & CLR_TRAIT_CLASS)
        frame->fields = dump_word(search->process, frame->fields) + CLR_OBJECT_HEADER;
    return true;
}

static uint64_t object_or_none(struct search *search, uint64_t address)
{
    return address % sizeof address == 0 && dump_segment_find(search->heap, address) &&
                   dump_type_of(search->process, address)
               ? address
               : 0;
}

/* An awaiter is an object, or else it starts with the task or the source that it stands for. */
static uint64_t find_awaited(struct search *search, uint64_t method, const struct frame *frame)
{
    const struct clr_awaiter *own = &frame->awaiter;
    struct dump_process *process = search->process;
    const struct map_entry *source = map_find_u64(&search->sources, method);
    if (source)
        return source->value;
    if (!own->machine) {
        uint64_t head = dump_reference(process, method, "m_stateObject");
        uint64_t task = dump_reference(process, head, "Task");
        return task ? task : dump_reference(process, head, "Source");
    }
    struct dump_task task = {
        .machine = frame->fields, .machine_type = own->machine, .state = own->state};
    struct dac_field awaiter;
    return dump_task_awaiter(process, &task, &awaiter)
               ? object_or_none(search, dump_word(process, task.machine + awaiter.offset))
               : 0;
}

/* Through WhenAll, WaitAsync and their kin, to what they wait for. */
static void find_cause(struct search *search, struct await_stack *stack, uint64_t object)
{
    struct dump_process *process = search->process;
    const struct dump_task *task = dump_task_at(&search->tasks, object);
    for (int i = 0; i < MAX_PROMISES && task && !task->machine && !task->frames; i++) {
        const struct map_entry *source = map_find_u64(&search->sources, object);
        if (source)
            task = dump_task_at(&search->tasks, object = source->value);
    }
    uint64_t source = task ? dump_reference(process, object, "_source") : 0; /* after AsTask */
    if (source && cause_by_name(process, source) != AWAIT_OTHER)
        object = source;
    stack->awaited = dump_type_name(process, dump_type_of(process, object));
    stack->cause = cause_by_name(process, object);
    if (dump_field(process, object, "m_stateFlags", sizeof(uint32_t)) & DUMP_TASK_COMPLETED)
        stack->cause = AWAIT_POOL;
    else if (stack->cause == AWAIT_SEMAPHORE)
        stack->semaphore = semaphores_of_waiter(&search->semaphores, object);
    else if (task && stack->cause == AWAIT_TIMER && !dump_reference(process, object, "_timer"))
        stack->cause = AWAIT_CANCELLATION;
    else if (task && task->flags & TASK_INVOKED)
        stack->cause = AWAIT_RUNNING;
    else if (task && stack->cause == AWAIT_OTHER)
        stack->cause = AWAIT_TASK;
}

static char *route_of(struct search *search, uint64_t request)
{
    uint16_t units[MAX_ROUTE];
    size_t count = COUNT_OF(units);
    return request && clr_request_route(&search->scene, request, units, &count) == CLR_FOUND
               ? event_text_copy((struct event_text){(const uint8_t *)units, count})
               : NULL;
}

static void add_frame(struct search *search, struct await_stack *stack, const struct frame *frame)
{
    const struct clr_awaiter *awaiter = &frame->awaiter;
    VEC_PUSH(&stack->frames,
             awaiter->machine
                 ? dump_place_of_await(search->process, awaiter->machine, awaiter->state)
                 : dump_place_at(search->process, awaiter->address));
    if (stack->frames.items[stack->frames.count - 1]->facts.kind == CODE_FRAMEWORK)
        return;
    if (!awaiter->machine)
        stack->lacks_il = true; /* it has no fields by which to find a semaphore */
    else if (awaiter->state >= 0)
        semaphores_note_held(&search->semaphores, stack, awaiter->machine, frame->fields,
                             awaiter->state);
}

/* False for a method that awaits another, and for a box that lies in its pool. */
static bool read_stack(struct search *search, uint64_t method, struct await_stack *stack)
{
    struct clr_chain chain = {.next = method};
    struct frame frame;
    if (!next_frame(search, &chain, &frame) || map_find_u64(&search->callers, frame.object))
        return false;
    *stack = (struct await_stack){.count = 1, .holding_frame = SIZE_MAX};
    uint64_t awaited = find_awaited(search, method, &frame);
    /* A chain ends at a server's loop, so what awaits that is met here. */
    const struct dump_task *callee = dump_task_at(&search->tasks, awaited);
    if (callee && (callee->machine || callee->frames) && callee->end == callee->first + 1)
        return false;
    if (frame.awaiter.state == -1)
        stack->cause = AWAIT_RUNNING;
    else if (awaited)
        find_cause(search, stack, awaited);
    else if (!dump_task_at(&search->tasks, method))
        return false;
    do
        add_frame(search, stack, &frame);
    while (next_frame(search, &chain, &frame));
    stack->route = route_of(search, chain.request);
    stack->is_cut = chain.end == CLR_END_CUT;
    stack->blocks_thread = chain.end == CLR_END_WAITER;
    stack->is_abandoned = stack->cause != AWAIT_RUNNING && stack->cause != AWAIT_POOL &&
                          !dump_is_live(search->heap, method) && !search->heap->lacks_roots;
    return true;
}

static void put_key(const struct await_stack *stack, struct buf *key)
{
    buf_clear(key);
    buf_printf(key, "%d%d%d%d%d %p %zu %p %s\n", stack->cause, stack->is_cut, stack->blocks_thread,
               stack->is_abandoned, stack->is_deadlocked, (const void *)stack->holder,
               stack->holding_frame, (const void *)stack->awaited,
               stack->route ? stack->route : "");
    buf_put(key, stack->frames.items, stack->frames.count * sizeof(void *));
}

static int urgency_of(const struct await_stack *stack)
{
    if (stack->is_deadlocked)
        return 4 + (stack->held.count > 0);
    return 2 * (dump_places_blame(&stack->frames) != NULL) + (stack->route != NULL);
}

static int most_urgent_first(const void *left, const void *right)
{
    const struct await_stack *a = left, *b = right;
    if (urgency_of(a) != urgency_of(b))
        return ORDER_OF(urgency_of(b), urgency_of(a));
    return a->count != b->count ? ORDER_OF(b->count, a->count)
                                : strcmp(a->frames.items[0]->name, b->frames.items[0]->name);
}

/* It takes the stack over. */
static void add_to_group(await_stacks *groups, struct map *keys, struct await_stack *stack)
{
    SCOPED(buf) key = {0};
    put_key(stack, &key);
    size_t index = map_index(keys, map_add(keys, key.data, key.size, NULL));
    if (index == groups->count) {
        VEC_PUSH(groups, *stack);
        return;
    }
    groups->items[index].count++;
    VEC_RELEASE(&stack->frames);
    VEC_RELEASE(&stack->held);
    free(stack->route);
}

bool dump_awaits_find(await_stacks *groups, struct dump_heap *heap, struct error *error)
{
    static struct clr_cast cast;
    static struct search search;
    struct dump_process *process = heap->process;
    struct clr_target memory = {read_mended, &search, process->target->memory.is_arm64};
    search = (struct search){
        heap, process, {&process->clr, &memory, &cast, false}, .semaphores.process = process};
    dump_tasks_find(&search.tasks, heap, false);
    if (!find_methods(&search, error))
        return false;
    find_sources(&search);
    VEC_FOREACH (method, &search.methods) {
        struct clr_chain chain = clr_chain_after(&search.scene, *method);
        struct frame caller;
        if (next_frame(&search, &chain, &caller))
            map_add_u64(&search.callers, caller.object, NULL);
    }
    SCOPED(map) keys = {0};
    SCOPED_MEMORY await_stacks entangled = {0};
    VEC_FOREACH (method, &search.methods) {
        struct await_stack stack;
        if (!read_stack(&search, *method, &stack))
            continue;
        if (stack.semaphore || stack.held.count > 0)
            VEC_PUSH(&entangled, stack);
        else
            add_to_group(groups, &keys, &stack);
    }
    semaphores_judge(&search.semaphores, &entangled);
    bool lacks_il = false;
    VEC_FOREACH (stack, &entangled)
        lacks_il |= stack->lacks_il && stack->route;
    if (lacks_il)
        warnings_add(
            &process->warnings,
            "some methods' IL cannot be read, so who holds a semaphore may not be known; "
            "a Heap dump needs the assemblies where the process had them, and a Full one does not");
    VEC_FOREACH (stack, &entangled)
        add_to_group(groups, &keys, stack);
    VEC_SORT(groups, most_urgent_first);
    return true;
}
