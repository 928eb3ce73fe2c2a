#include "cli/dump/tasks.h"

#include <stdio.h>

#include "lib/clr/awaits.h"
#include "lib/clr/code.h"

#define MAX_BASES 64
#define MAX_FRAMES 65536
#define PE_HEADER_OFFSET 0x3c
#define PE_PREFERRED_BASE 48
#define MAX_CONTINUATIONS (1U << 24)

/* What is known of a type, by its index. */
struct task_kind {
    bool is_known, is_task, is_box, has_frames;
    struct dac_field machine;
};

static bool has_name(struct dump_process *process, uint64_t object, const char *start)
{
    return strncmp(dump_type_name(process, dump_type_of(process, object)), start, strlen(start)) ==
           0;
}

static struct task_kind kind_of(struct dump_process *process, struct managed_type *type)
{
    struct task_kind kind = {.is_known = true};
    struct managed_type *base = type;
    for (int i = 0; base && i < MAX_BASES && !kind.is_task;
         i++, base = dump_type(process, base->data.parent))
        kind.is_task = strcmp(dump_type_name(process, base), "System.Threading.Tasks.Task") == 0;
    kind.is_box = kind.is_task && strstr(dump_type_name(process, type), "StateMachineBox<") &&
                  dump_field_find(process, type->address, "StateMachine", &kind.machine);
    kind.has_frames = kind.is_task && strstr(dump_type_name(process, type), "+RuntimeAsyncTask");
    return kind;
}

/* Past the delegates and wrappers through which a task is told to go on. */
static uint64_t resolve(struct dump_process *process, uint64_t object)
{
    static const char *const steps[] = {"m_action", "_target", "_continuation", "_target"};
    if (dump_field(process, object, "m_stateFlags", sizeof(uint32_t)))
        return object;
    uint64_t next = dump_reference(process, object, "m_task");
    next = next ? next : dump_reference(process, object, "RuntimeAsyncTask");
    if (next)
        return next;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (i == 2 &&
            !has_name(process, object, "System.Runtime.CompilerServices.AsyncMethodBuilderCore+"))
            break;
        next = dump_reference(process, object, steps[i]);
        object = next ? next : object;
    }
    return object;
}

static void add_continuations(struct dump_tasks *tasks, struct dump_process *process,
                              uint64_t object)
{
    if (!has_name(process, object, "System.Collections.Generic.List<")) {
        if (dump_type_of(process, object))
            VEC_PUSH(&tasks->continuations, resolve(process, object));
        return;
    }
    uint64_t items = dump_reference(process, object, "_items");
    for (uint64_t i = 0; i < MIN(dump_length(process, items), MAX_CONTINUATIONS); i++) {
        uint64_t item = dump_word(process, items + CLR_ARRAY_ITEMS + i * sizeof item);
        if (dump_type_of(process, item))
            VEC_PUSH(&tasks->continuations, resolve(process, item));
    }
}

/* A Debug build's state machine is an object of its own. */
static void read_machine(struct dump_process *process, struct dump_task *task,
                         const struct dac_field *field)
{
    task->machine = task->object + CLR_OBJECT_HEADER + field->offset;
    task->machine_type = field->type;
    if (field->element != CLR_ELEMENT_STRUCTURE) {
        uint64_t object = dump_word(process, task->machine);
        task->machine = object ? object + CLR_OBJECT_HEADER : 0;
        task->machine_type = dump_word(process, object);
    }
    uint32_t offset;
    if (dump_field_offset(process, dump_type(process, task->machine_type), "<>1__state", &offset))
        task->state = (int32_t)dump_number(process, task->machine + offset, sizeof task->state);
}

void dump_tasks_find(struct dump_tasks *tasks, struct dump_heap *heap, bool with_completed)
{
    struct dump_process *process = heap->process;
    SCOPED_VEC(struct task_kind) kinds = {0};
    for (struct dump_walk walk = {.heap = heap}; dump_walk_next(&walk);) {
        while (kinds.count <= walk.type->index)
            VEC_PUSH(&kinds, (struct task_kind){0});
        struct task_kind *kind = &kinds.items[walk.type->index];
        if (!kind->is_known)
            *kind = kind_of(process, walk.type);
        if (!kind->is_task)
            continue;
        struct dump_task task = {
            .object = walk.object, .type = walk.type, .first = tasks->continuations.count};
        task.flags = (uint32_t)dump_field(process, walk.object, "m_stateFlags", sizeof task.flags);
        if (task.flags & DUMP_TASK_COMPLETED && !with_completed)
            continue;
        if (kind->has_frames)
            task.frames = dump_reference(process, walk.object, "m_stateObject");
        if (kind->is_box)
            read_machine(process, &task, &kind->machine);
        add_continuations(tasks, process,
                          dump_reference(process, walk.object, "m_continuationObject"));
        task.end = tasks->continuations.count;
        VEC_PUSH(&tasks->all, task);
    }
    VEC_FOREACH (continuation, &tasks->continuations) {
        struct dump_task *task = dump_task_at(tasks, *continuation);
        if (task)
            task->awaits_task = true;
    }
}

struct dump_task *dump_task_at(const struct dump_tasks *tasks, uint64_t object)
{
    size_t count = VEC_COUNT_UP_TO(&tasks->all, object, object);
    return count && tasks->all.items[count - 1].object == object ? &tasks->all.items[count - 1]
                                                                 : NULL;
}

/* The compiler clears an awaiter once it is done with it, so the one that is not all zeros waits.
 */
bool dump_task_awaiter(struct dump_process *process, const struct dump_task *task,
                       struct dac_field *awaiter)
{
    if (!task->machine || task->state < 0 || task->flags & DUMP_TASK_COMPLETED)
        return false;
    for (int number = 1; number < MAX_BASES; number++) {
        char name[24];
        snprintf(name, sizeof name, "<>u__%d", number);
        if (!dump_field_find(process, task->machine_type, name, awaiter))
            return number == 2 && dump_field_find(process, task->machine_type, "<>u__1", awaiter);
        if (task->state == 0 || dump_word(process, task->machine + awaiter->offset))
            return true;
    }
    return false;
}

/* A Heap dump lacks a precompiled ResumeInfo, and its assembly's file has it as before relocation.
 */
struct dump_pair dump_frame_code(struct dump_process *process, uint64_t frame)
{
    uint64_t resumption = dump_word(process, frame + CLR_CONTINUATION_RESUME);
    uint64_t at = resumption + CLR_RESUME_ADDRESS, code = dump_word(process, at);
    uint64_t image = clr_code_find(&process->clr, resumption).image;
    if (!code || !image || clr_code_find(&process->clr, code).image == image)
        return (struct dump_pair){at, code};
    uint64_t header = image + dump_number(process, image + PE_HEADER_OFFSET, sizeof(uint32_t));
    return (struct dump_pair){at, code - dump_word(process, header + PE_PREFERRED_BASE) + image};
}

void dump_task_frames(struct dump_process *process, const struct dump_task *task,
                      dump_addresses *code)
{
    uint64_t frame = task->frames;
    for (int i = 0; i < MAX_FRAMES && dump_type_of(process, frame); i++) {
        uint64_t address = dump_frame_code(process, frame).to;
        if (address)
            VEC_PUSH(code, address);
        frame = dump_word(process, frame + CLR_CONTINUATION_NEXT);
    }
}

void dump_tasks_release(struct dump_tasks *tasks)
{
    VEC_RELEASE(&tasks->all);
    VEC_RELEASE(&tasks->continuations);
}
