#include "cli/model/runtime_frames.h"

#include "lib/base/ascii.h"

struct folding {
    struct model *model;
    struct location *root;
    size_t count;
    size_t kept;
};

static struct location *at_depth(const struct folding *self, size_t depth)
{
    return self->root - depth;
}

/* By value, since folding adds functions. */
static struct function facts_at(const struct folding *self, size_t index)
{
    return self->model->function_facts.items[at_depth(self, index)->function];
}

static struct location folded(struct model *model, struct location first, const char *name)
{
    first.function = model_add_function(model, name, ORIGIN_NATIVE);
    first.file = first.line = 0;
    first.kind = FRAME_PHYSICAL;
    return first;
}

static bool is_runtimes(struct function function)
{
    return function.origin == ORIGIN_NATIVE && part_is_runtimes(function.part);
}

/* A hook at the top is at work itself, and that time is ours. */
static void drop_stubs_and_hooks(struct folding *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        enum code_part part = facts_at(self, i).part;
        bool goes = part == PART_STUB || (part == PART_HOOK && i + 1 < self->count);
        if (!goes || (kept == 0 && i + 1 == self->count))
            *at_depth(self, kept++) = *at_depth(self, i);
        else if (part == PART_STUB && kept > 0)
            at_depth(self, kept - 1)->stub = at_depth(self, i)->stub;
    }
    self->count = kept;
}

/* How many frames at the root only start one of the runtime's threads. */
static size_t count_thread_start(const struct folding *self)
{
    size_t before = 0;
    for (; before < self->count; before++) {
        struct function function = facts_at(self, before);
        if (is_runtimes(function))
            break;
        if (function.origin != ORIGIN_NATIVE || (function.part == PART_NONE && !function.nameless))
            return 0;
    }
    if (before == self->count)
        return 0;
    size_t end = before;
    while (end < self->count && facts_at(self, end).origin == ORIGIN_NATIVE &&
           (facts_at(self, end).part == PART_RUNTIME || facts_at(self, end).part == PART_SYSTEM) &&
           !has_prefix(model_function_short_name(self->model, at_depth(self, end)->function),
                       "coreclr_shutdown"))
        end++;
    if (end == self->count || facts_at(self, end).origin != ORIGIN_MANAGED)
        return before;
    while (end + 1 < self->count && facts_at(self, end).part == PART_THREAD_START &&
           facts_at(self, end + 1).origin == ORIGIN_MANAGED)
        end++;
    return end;
}

static bool folds(struct function function)
{
    return function.origin == ORIGIN_MANAGED ? function.part == PART_DISPATCH
                                             : function.nameless && is_runtimes(function);
}

/* Folds the run from `start` on, and gives its end. The system's named frames at its top stay. */
static size_t fold_run(struct folding *self, size_t start)
{
    size_t end = start;
    bool has[PART_COUNT] = {0};
    for (size_t i = start; i < self->count; i++) {
        struct function function = facts_at(self, i);
        /* The managed dispatcher goes in and out of the runtime through named entry points. */
        bool goes = folds(function) || (has[PART_DISPATCH] && function.part == PART_RUNTIME);
        if (!goes && function.part != PART_SYSTEM && function.part != PART_UNWINDER)
            break;
        has[function.part] = true;
        if (goes || (function.nameless && end == i))
            end = i + 1;
    }
    const char *name = has[PART_GC]                               ? FRAME_GC
                       : has[PART_JIT]                            ? FRAME_JIT
                       : has[PART_DISPATCH] || has[PART_UNWINDER] ? FRAME_DISPATCH
                                                                  : FRAME_RUNTIME;
    *at_depth(self, self->kept++) = folded(self->model, *at_depth(self, start), name);
    return end;
}

size_t runtime_frames_fold(struct model *model, struct location *stack, size_t count)
{
    struct folding self = {model, &stack[count - 1], count, 0};
    drop_stubs_and_hooks(&self);
    size_t at = count_thread_start(&self);
    if (at > 0)
        *at_depth(&self, self.kept++) = folded(model, *self.root, FRAME_THREAD_START);
    while (at < self.count) {
        if (folds(facts_at(&self, at)))
            at = fold_run(&self, at);
        else
            *at_depth(&self, self.kept++) = *at_depth(&self, at++);
    }
    memmove(stack, at_depth(&self, self.kept - 1), self.kept * sizeof *stack);
    return self.kept;
}

void runtime_frames_mark_collection(struct model *model, struct location *stack, size_t count)
{
    while (count-- > 0) {
        struct function function = model->function_facts.items[stack[count].function];
        if (function.origin == ORIGIN_MANAGED || function.kind == CODE_GC)
            return;
        if (function.is_folded && function.part != PART_THREAD_START) {
            stack[count] = folded(model, stack[count], FRAME_GC);
            return;
        }
    }
}
