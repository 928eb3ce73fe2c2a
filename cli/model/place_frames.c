#include "cli/model/place_frames.h"

#include "cli/model/lines.h"
#include "cli/symbols/symbol_name.h"

static bool keeps_inlined(struct stack_table *stacks, enum code_origin origin, size_t frame_count)
{
    stacks->has_inlined |= (unsigned)(frame_count > 1) << origin;
    return !stacks->detail.physical_only && !(stacks->detail.without_inlined >> origin & 1);
}

/* Only the agent tells of places, and its addresses have one name at all times. */
static struct location *push_function(struct stack_namer *namer, uint64_t address)
{
    return stack_namer_push_named(
        namer, symbols_put_name(namer->symbols, address, 0, &namer->name, &(bool){false}));
}

static void set_managed_line(const struct stack_namer *namer, struct location *location,
                             struct place_step step, bool is_await)
{
    const struct symbols *symbols = namer->symbols;
    const struct range *method = ranges_find(&symbols->methods, step.function, 0, &(bool){false});
    const struct place_module *module =
        method ? places_module(&symbols->places, method->owner) : NULL;
    if (!module || step.offset < 0)
        return;
    const char *path = module->bundle[0] ? module->bundle : module->path;
    const struct managed_place place = {path,          module->pdb_path,      module->pdb_id,
                                        method->token, (uint32_t)step.offset, is_await};
    model_set_managed_line(namer->model, location, symbols->debug_files, &place);
}

static void push_managed(struct stack_namer *namer, const struct place *place,
                         const struct place_step *steps)
{
    struct model *model = namer->model;
    size_t last = place->step_count - 1;
    bool with_inlined = keeps_inlined(&model->stacks, ORIGIN_MANAGED, place->step_count);
    for (size_t i = with_inlined ? 0 : last; i <= last; i++) {
        struct location *location = push_function(namer, steps[i].function);
        location->kind = i < last ? FRAME_INLINED : FRAME_PHYSICAL;
        location->is_handler = i == last && place->kind == PLACE_IN_HANDLER;
        if (model->stacks.detail.with_lines)
            set_managed_line(namer, location, steps[i], place->kind == PLACE_AWAIT);
    }
}

/* NULL where nothing is known, or wanted. */
static const struct source_answer *native_frames(const struct stack_namer *namer, uint64_t address)
{
    struct stack_detail detail = namer->model->stacks.detail;
    const char *build_id;
    const char *path;
    if ((detail.physical_only && !detail.with_lines) ||
        !symbols_find_file(namer->symbols, &address, &build_id, &path))
        return NULL;
    const struct source_answer *answer =
        source_lines_native(namer->symbols->debug_files, build_id, path, address);
    return answer->frames.count > 0 ? answer : NULL;
}

static void push_native(struct stack_namer *namer, uint64_t address, uint64_t start)
{
    struct model *model = namer->model;
    struct location physical = *push_function(namer, start);
    const struct source_answer *answer = native_frames(namer, address);
    if (!answer)
        return;
    namer->stack.count--;
    size_t last = answer->frames.count - 1;
    bool with_inlined = keeps_inlined(&model->stacks, ORIGIN_NATIVE, last + 1);
    for (size_t i = 0; with_inlined && i < last; i++) {
        const struct source_frame *frame = &answer->frames.items[i];
        buf_printf(&namer->name, "%s!", model_function_module(model, physical.function));
        demangle_symbol(&namer->name, frame->inlined ? frame->inlined : "",
                        namer->symbols->with_signatures);
        struct location *location = stack_namer_push_named(namer, ORIGIN_NATIVE);
        location->kind = FRAME_INLINED;
        model_set_line(model, location, frame->line);
    }
    model_set_line(model, &physical, answer->frames.items[last].line);
    VEC_PUSH(&namer->stack, physical);
}

void place_frames_push(struct stack_namer *namer, const struct place *place)
{
    const struct place_step *steps = &namer->symbols->places.steps.items[place->first_step];
    if (place->kind == PLACE_NATIVE)
        push_native(namer, place->address, steps[place->step_count - 1].function);
    else
        push_managed(namer, place, steps);
}
