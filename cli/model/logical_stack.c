#include "cli/model/logical_stack.h"

#include <fnmatch.h>

#include "cli/model/runtime_frames.h"
#include "lib/base/ascii.h"
#include "lib/events/selftrace_events.h"

#define CORE_LIBRARY "System.Private.CoreLib!"
#define COMPILER "System.Runtime.CompilerServices."
#define TASKS "System.Threading.Tasks."
#define DISPATCH "System.Threading.ThreadPoolWorkQueue.Dispatch"

/* From PASSES_ON on, a function is plumbing. */
enum role {
    NOT_MANAGED,
    MANAGED,
    PASSES_ON,
    STARTS,     /* the body of an async method, for the stub that has the method's name */
    RESUMES,    /* an async method: what is under it on the thread is not the method's caller */
    DISPATCHES, /* the pool's items */
};

/* Of the core library. The first match holds. */
static const struct {
    const char *pattern;
    enum role role;
} plumbing[] = {
    {COMPILER "*StateMachineBox*.MoveNext*", RESUMES},
    {COMPILER "*StateMachineBox*.Execut*", RESUMES},
    {COMPILER "AsyncHelpers.RuntimeAsyncTask*.Dispatch*", RESUMES},
    {COMPILER "AsyncHelpers.RuntimeAsyncTask*.Execute*", RESUMES},
    {"dynamicClass.IL_STUB_AsyncResume*", RESUMES},
    {COMPILER "*Builder*.Start*", STARTS},
    {COMPILER "AsyncIteratorMethodBuilder.MoveNext*", STARTS},
    {COMPILER "*MethodBuilder*.Set*Result*", PASSES_ON},
    {DISPATCH "*", DISPATCHES},
    {"System.Threading.ExecutionContext.Run*", PASSES_ON},
    {"System.Threading.QueueUserWorkItemCallback*.Execute*", PASSES_ON},
    {"System.Threading.QueueUserWorkItemCallback*..cctor.lambda*", PASSES_ON},
    {TASKS "Task.Execute*", PASSES_ON},
    {TASKS "Task..cctor.lambda*", PASSES_ON},
    {TASKS "*.InnerInvoke*", PASSES_ON},
    {TASKS "Task.Finish*", PASSES_ON},
    {TASKS "Task.RunContinuations*", PASSES_ON},
    {TASKS "*TaskContinuation.Run*", PASSES_ON},
};

static enum role find_role(const struct model *model, size_t function)
{
    if (model->function_facts.items[function].origin != ORIGIN_MANAGED)
        return NOT_MANAGED;
    const char *name = model_function_name(model, function);
    for (size_t i = 0; i < COUNT_OF(plumbing) && has_prefix(name, CORE_LIBRARY); i++) {
        if (fnmatch(plumbing[i].pattern, name + strlen(CORE_LIBRARY), 0) == 0)
            return plumbing[i].role;
    }
    return MANAGED;
}

static enum role role_of(const struct logical_stack *self, struct location location)
{
    return self->roles.items[location.function];
}

static struct location marker(struct model *model, const char *name)
{
    return (struct location){.function = model_add_function(model, name, ORIGIN_MARKER)};
}

/*
 * An async method is two functions of one name, of which only the stub may have the parameters.
 * Where no frame that starts it lies between, as for runtime-async methods, their results tell
 * them from a recursion.
 */
static bool is_stub_of(const struct model *model, struct location stub, struct location body,
                       bool was_started)
{
    if (!was_started && (stub.returns_task == body.returns_task || stub.kind != FRAME_PHYSICAL ||
                         body.kind != FRAME_PHYSICAL))
        return false;
    const char *name = model_function_name(model, stub.function);
    const char *of_body = model_function_name(model, body.function);
    return stub.function == body.function ||
           (has_prefix(name, of_body) && name[strlen(of_body)] == '(');
}

/*
 * Where a stack without callers ends: at the frame that resumed its innermost async method, or
 * else after the pool's loop. `*root` is set to the marker for what is left out.
 */
static size_t find_end(const struct logical_stack *self, const struct location *locations,
                       size_t count, const char **root)
{
    bool has_code = false;
    for (size_t i = 0; i < count; i++) {
        enum role role = role_of(self, locations[i]);
        has_code |= role == MANAGED;
        if ((role == RESUMES && has_code) || role == DISPATCHES) {
            *root = role == RESUMES ? SELFTRACE_MARKER_MODULE "![unknown callers]"
                                    : SELFTRACE_MARKER_MODULE "![thread pool]";
            return i + 1;
        }
    }
    return count;
}

/*
 * A catch or a finally runs on top of whatever threw, which has not called it. It takes the place
 * of all that, and of its method's frame.
 */
static size_t fold_handlers(struct location *locations, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        locations[kept++] = locations[i];
        for (size_t below = i + 1; locations[i].is_handler && below < count; below++) {
            if (locations[below].function == locations[i].function &&
                locations[below].kind == FRAME_PHYSICAL)
                i = below;
        }
    }
    return kept;
}

/* Plumbing stays where it is the innermost managed frame, since the work is then its own. */
static size_t fold(const struct logical_stack *self, const struct model *model,
                   struct location *locations, size_t count)
{
    size_t kept = 0;
    bool has_managed = false, was_started = false;
    for (size_t i = 0; i < count; i++) {
        struct location location = locations[i];
        enum role role = role_of(self, location);
        bool goes = role >= PASSES_ON
                        ? has_managed
                        : kept > 0 && is_stub_of(model, location, locations[kept - 1], was_started);
        was_started = goes && role == STARTS;
        has_managed |= role != NOT_MANAGED;
        if (!goes)
            locations[kept++] = location;
        else if (locations[kept - 1].kind == FRAME_INLINED)
            locations[kept - 1].kind = location.kind;
    }
    return kept;
}

size_t logical_stack_make(struct logical_stack *self, struct model *model,
                          struct location *locations, size_t count)
{
    while (self->roles.count < model->functions.count) {
        uint8_t role = (uint8_t)find_role(model, self->roles.count);
        VEC_PUSH(&self->roles, role);
    }
    bool is_work_item = false;
    for (size_t i = 0; i < count; i++)
        is_work_item |= role_of(self, locations[i]) == DISPATCHES;

    const char *root = NULL;
    if (self->seam_count == COUNT_OF(self->seams) && self->seams[0] > 0) {
        count = self->seams[1];
        for (size_t i = self->seams[0]; i < count; i++)
            locations[i].kind = FRAME_AWAITING;
        root = self->is_cut ? SELFTRACE_MARKER_MODULE "![unknown callers]" : NULL;
    } else {
        count = find_end(self, locations, count, &root);
    }
    self->seam_count = 0;
    count = fold(self, model, locations, fold_handlers(locations, count));
    if (count > 0 && locations[count - 1].kind == FRAME_INLINED)
        locations[count - 1].kind = FRAME_PHYSICAL;
    if (root || count == 0)
        locations[count++] = marker(model, root ? root : SELFTRACE_MARKER_MODULE "![no stack]");
    count = runtime_frames_fold(model, locations, count);
    locations[count - 1].is_work_item = is_work_item;
    return count;
}

void logical_stack_release(struct logical_stack *self)
{
    VEC_RELEASE(&self->roles);
}

bool model_stack_runs_a_work_item(const struct model *model, uint32_t stack)
{
    size_t depth = 0;
    const uint32_t *functions = stack == STACK_NONE ? NULL : model_stack(model, stack, &depth);
    for (size_t i = 0; i < depth; i++) {
        if (stack_table_location(&model->stacks, stack, i).is_work_item ||
            has_prefix(model_function_short_name(model, functions[i]), DISPATCH))
            return true;
    }
    return false;
}
