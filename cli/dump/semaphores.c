#include "cli/dump/semaphores.h"

#include <inttypes.h>

#include "cli/dump/semaphore_slots.h"
#include "cli/dump/statics.h"
#include "lib/clr/await_states.h"
#include "lib/clr/cast.h"
#include "lib/clr/opcode.h"

#define MAX_FIELDS 4
#define FIELD_TOKENS 0x04

/* From a static field or a state machine, through fields, to an object. */
struct way {
    uint64_t start; /* the static's address, or 0 */
    char *fields[MAX_FIELDS + 1];
    size_t count;
    uint32_t token; /* of the last field */
};

typedef VEC(struct way) way_list;

void semaphores_add(struct semaphores *semaphores, uint64_t semaphore)
{
    bool is_new = true;
    for (uint64_t task = dump_reference(semaphores->process, semaphore, "m_asyncHead");
         task && is_new; task = dump_reference(semaphores->process, task, "Next"))
        map_add_u64(&semaphores->waiters, task, &is_new)->value = semaphore;
}

uint64_t semaphores_of_waiter(const struct semaphores *semaphores, uint64_t task)
{
    const struct map_entry *entry = map_find_u64(&semaphores->waiters, task);
    return entry ? entry->value : 0;
}

static bool is_load(const struct clr_il_step *step)
{
    return step->opcode == LOAD_FIELD || step->opcode == LOAD_STATIC;
}

/* Whether the steps before the await at `end` take a field's semaphore, and keep it. */
static bool is_taken_before(const clr_il_steps *steps, size_t end, uint32_t field)
{
    bool is_loaded = false, is_asked = false, is_held = false;
    for (size_t at = 0; at < end; at++) {
        const struct clr_il_step *step = &steps->items[at];
        if (clr_state_stored(steps, at) >= 0 && is_asked)
            is_held = true, is_asked = false;
        if (is_loaded && step->callee == clr_il_name("WaitAsync"))
            is_asked = true, is_loaded = false;
        else if (is_loaded && step->callee == clr_il_name("Wait"))
            is_held = true, is_loaded = false;
        else if (is_loaded && step->callee == clr_il_name("Release"))
            is_held = is_loaded = false;
        is_loaded |= is_load(step) && step->operand == field;
    }
    return is_held;
}

static uint64_t find_static(struct dump_process *process, uint64_t module, uint32_t token)
{
    SCOPED_MEMORY dump_rows types = {0};
    dump_module_types(process, module, false, &types);
    VEC_FOREACH (type, &types) {
        struct clr_reader reader = {.target = &process->target->memory};
        struct clr_members members;
        clr_members_open(&members, &process->clr, &reader, type->type);
        struct dac_field field;
        for (struct clr_member member; clr_members_next(&members, &member);)
            if ((FIELD_TOKENS << 24 | member.row) == token &&
                DAC_CALL(process->dac.sos, DAC_FIELD, member.id, DAC_OUT(&field)))
                return dump_static_address(process, type->type, &field);
    }
    return 0;
}

/* Of the object that the step at `last` loads. Its fields are listed from the last. */
static bool read_way(struct dump_process *process, uint64_t module, const clr_il_steps *steps,
                     size_t last, struct way *way)
{
    struct clr_reader reader = {.target = &process->target->memory};
    struct clr_metadata metadata;
    clr_metadata_open(&metadata, &process->clr, &reader, module);
    const struct clr_il_step *step = &steps->items[last];
    for (; step > steps->items && step->opcode == LOAD_FIELD && way->count < MAX_FIELDS; step--) {
        struct buf name = {0};
        if (step->operand >> 24 == FIELD_TOKENS)
            clr_metadata_put_field(&metadata, step->operand & 0xffffff, &name);
        else /* of a generic type, or of another module */
            clr_metadata_put_callee(&metadata, step->operand, &name);
        way->fields[way->count++] = buf_take_text(&name);
    }
    if (step->opcode == LOAD_LOCAL_1)
        way->fields[way->count++] = strdup("<>4__this");
    if (step->opcode == LOAD_STATIC)
        way->start = find_static(process, module, step->operand);
    return way->start || step->opcode == LOAD_LOCAL_1 || step->opcode == LOAD_ARGUMENT_0;
}

/* NULL where the IL cannot be read. */
static way_list *read_holds(struct dump_process *process, uint64_t machine, int32_t state)
{
    const struct managed_type *type = dump_type(process, machine);
    SCOPED_MEMORY clr_il_steps steps = {0};
    if (!type ||
        !clr_il_read_steps(&process->clr, clr_machine_method(&process->clr, machine), &steps))
        return NULL;
    way_list *ways = calloc(1, sizeof *ways);
    size_t await = 0;
    while (await < steps.count && clr_state_stored(&steps, await) != state)
        await++;
    for (size_t at = await; at + 1 < steps.count; at++) {
        struct way way = {.token = steps.items[at].operand};
        if (is_load(&steps.items[at]) && steps.items[at + 1].callee == clr_il_name("Release") &&
            is_taken_before(&steps, await, steps.items[at].operand) &&
            read_way(process, type->data.module, &steps, at, &way))
            VEC_PUSH(ways, way);
    }
    return ways;
}

static uint64_t follow(struct dump_process *process, const struct way *way, uint64_t machine,
                       uint64_t fields)
{
    size_t left = way->count;
    uint32_t offset;
    uint64_t object = dump_word(process, way->start);
    if (!way->start &&
        dump_field_offset(process, dump_type(process, machine), way->fields[--left], &offset))
        object = dump_word(process, fields + offset);
    while (left > 0)
        object = dump_reference(process, object, way->fields[--left]);
    return object;
}

/* A method counts once, though it may be the caller in several stacks. */
static void count_holder(struct semaphores *semaphores, uint64_t semaphore, uint64_t fields)
{
    const uint64_t key[] = {semaphore, fields};
    bool is_new;
    map_add(&semaphores->holders, key, sizeof key, &is_new);
    map_add_u64(&semaphores->taken, semaphore, NULL)->value += is_new;
}

void semaphores_note_held(struct semaphores *semaphores, struct await_stack *stack,
                          uint64_t machine, uint64_t fields, int32_t state)
{
    if (semaphores->waiters.count == 0)
        return;
    const uint64_t key[] = {machine, (uint64_t)state};
    bool is_new;
    struct map_entry *entry = map_add(&semaphores->holds, key, sizeof key, &is_new);
    if (is_new)
        entry->pointer = read_holds(semaphores->process, machine, state);
    const way_list *ways = entry->pointer;
    stack->lacks_il |= !ways;
    for (size_t i = 0; ways && i < ways->count; i++) {
        uint64_t semaphore = follow(semaphores->process, &ways->items[i], machine, fields);
        if (!semaphore)
            continue;
        VEC_PUSH(&stack->held, (struct dump_pair){semaphore, stack->frames.count - 1});
        count_holder(semaphores, semaphore, fields);
        struct map_entry *slots = map_add_u64(&semaphores->slots, semaphore, NULL);
        if (!slots->value && !semaphore_slots_at_most(semaphores->process, semaphore))
            slots->value = semaphore_slots_of_field(
                semaphores->process, &semaphores->stores,
                dump_type(semaphores->process, machine)->data.module, ways->items[i].token);
    }
}

struct holding {
    const struct dump_place *holder;
    bool is_inferred, may_be_released;
};

/* Of a semaphore with a holder. Inferred holders cannot be told apart, so they count as one. */
static bool has_every_holder(struct semaphores *semaphores, uint64_t semaphore)
{
    uint64_t taken = map_add_u64(&semaphores->taken, semaphore, NULL)->value;
    uint64_t slots = map_add_u64(&semaphores->slots, semaphore, NULL)->value;
    if (!slots)
        slots = semaphore_slots_at_most(semaphores->process, semaphore);
    return slots == MAX(taken, 1);
}

/* A semaphore whose holders are all known counts as stuck, until one of them can go on. */
static bool free_more(await_stacks *stacks, const struct map *held, struct holding *holdings)
{
    bool has_freed = false;
    VEC_FOREACH (stack, stacks) {
        const struct map_entry *wanted = map_find_u64(held, stack->semaphore);
        stack->is_deadlocked = wanted && !holdings[map_index(held, wanted)].may_be_released;
        for (size_t i = 0; i < stack->held.count && !stack->is_deadlocked; i++) {
            struct holding *own =
                &holdings[map_index(held, map_find_u64(held, stack->held.items[i].from))];
            has_freed |= !own->may_be_released;
            own->may_be_released = true;
        }
    }
    return has_freed;
}

static struct map_entry *find_asker(struct map *askers, const struct await_stack *stack,
                                    size_t frame, bool adds)
{
    SCOPED_MEMORY char *key =
        text_format("%" PRIx64 " %s", stack->semaphore, stack->frames.items[frame]->name);
    return adds ? map_add(askers, key, strlen(key), NULL) : map_find(askers, key, strlen(key));
}

/* The frames before it are the semaphore's own. */
static size_t asking_frame(const struct await_stack *stack)
{
    size_t i = 0;
    while (i + 1 < stack->frames.count && stack->frames.items[i]->facts.kind == CODE_FRAMEWORK)
        i++;
    return i;
}

/* Without IL: a caller has taken the semaphore if other calls of its method are still asking for
 * it. */
static void infer_holders(await_stacks *stacks)
{
    SCOPED(map) askers = {0};
    VEC_FOREACH (stack, stacks)
        if (stack->semaphore)
            find_asker(&askers, stack, asking_frame(stack), true);
    VEC_FOREACH (stack, stacks)
        for (size_t i = asking_frame(stack) + 1;
             stack->lacks_il && stack->held.count == 0 && i < stack->frames.count; i++)
            if (find_asker(&askers, stack, i, false)) {
                VEC_PUSH(&stack->held, (struct dump_pair){stack->semaphore, i});
                stack->is_inferred = true;
            }
}

void semaphores_judge(struct semaphores *semaphores, await_stacks *stacks)
{
    infer_holders(stacks);
    SCOPED(map) held = {0};
    VEC_FOREACH (stack, stacks)
        VEC_FOREACH (hold, &stack->held)
            map_add_u64(&held, hold->from, NULL);
    struct holding *holdings = calloc(held.count + 1, sizeof *holdings);
    VEC_FOREACH (stack, stacks)
        VEC_FOREACH (hold, &stack->held)
            holdings[map_index(&held, map_find_u64(&held, hold->from))] =
                (struct holding){stack->frames.items[hold->to], stack->is_inferred,
                                 !has_every_holder(semaphores, hold->from)};
    while (free_more(stacks, &held, holdings))
        continue;
    VEC_FOREACH (stack, stacks) {
        const struct map_entry *wanted = map_find_u64(&held, stack->semaphore);
        stack->holder = wanted ? holdings[map_index(&held, wanted)].holder : NULL;
        stack->is_inferred = wanted && holdings[map_index(&held, wanted)].is_inferred;
        VEC_FOREACH (hold, &stack->held)
            if (hold->from == stack->semaphore)
                stack->holder = stack->frames.items[stack->holding_frame = hold->to];
    }
    free(holdings);
}
