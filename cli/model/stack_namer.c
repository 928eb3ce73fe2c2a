#include "cli/model/stack_namer.h"

#include "cli/model/lines.h"
#include "cli/model/place_frames.h"
#include "cli/model/runtime_frames.h"
#include "lib/events/cut_stack.h"
#include "lib/events/selftrace_events.h"

struct location *stack_namer_push_named(struct stack_namer *namer, enum code_origin origin)
{
    uint32_t function = model_add_function(namer->model, buf_text(&namer->name), origin);
    buf_clear(&namer->name);
    VEC_PUSH(&namer->stack, (struct location){.function = function});
    return &namer->stack.items[namer->stack.count - 1];
}

void stack_namer_push_marker(struct stack_namer *namer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&namer->name, format, arguments);
    va_end(arguments);
    stack_namer_push_named(namer, ORIGIN_MARKER);
}

static void push_new_address(struct stack_namer *namer, uint64_t address, uint64_t time,
                             bool *by_time)
{
    const struct place *place = places_find(&namer->symbols->places, address);
    if (place)
        place_frames_push(namer, place);
    else if (address == CUT_STACK_ROOT) /* another tool's trace has no symbol for it */
        stack_namer_push_marker(namer, SELFTRACE_MARKER_MODULE "![truncated]");
    else
        stack_namer_push_named(
            namer, symbols_put_name(namer->symbols, address, time, &namer->name, by_time))
            ->stub = (uint8_t)selftrace_stub_at(address);
}

static void push_address(struct stack_namer *namer, uint64_t address, uint64_t time, bool *by_time)
{
    const struct map_entry *known = map_find_u64(&namer->addresses, address);
    if (known) {
        const struct location *first = &namer->known.items[known->value >> 32];
        for (uint32_t i = 0; i < (uint32_t)known->value; i++)
            VEC_PUSH(&namer->stack, first[i]);
        return;
    }
    size_t first = namer->stack.count;
    bool reused = false;
    push_new_address(namer, address, time, &reused);
    *by_time |= reused;
    const struct range *method =
        ranges_find(&namer->symbols->methods, address, time, &(bool){false});
    namer->stack.items[namer->stack.count - 1].returns_task = method && method->returns_task;
    if (reused)
        return;
    map_add_u64(&namer->addresses, address, NULL)->value =
        (uint64_t)namer->known.count << 32 | (namer->stack.count - first);
    for (size_t i = first; i < namer->stack.count; i++)
        VEC_PUSH(&namer->known, namer->stack.items[i]);
}

uint32_t stack_namer_name(struct stack_namer *namer, const uint64_t *frames, size_t count,
                          uint64_t time, bool *by_time)
{
    namer->stack.count = 0;
    if (count == 0)
        stack_namer_push_marker(namer, SELFTRACE_MARKER_MODULE "![no stack]");
    for (size_t i = 0; i < count; i++) {
        if (!namer->is_logical ||
            !logical_stack_take_seam(&namer->logical, frames[i], namer->stack.count))
            push_address(namer, frames[i], time, by_time);
    }
    if (namer->is_logical && VEC_RESERVE(&namer->stack, 1))
        namer->stack.count = logical_stack_make(&namer->logical, namer->model, namer->stack.items,
                                                namer->stack.count);
    /* A trace without native frames, as dotnet-trace writes it, is shown as that tool shows it. */
    else if (!namer->model->stacks.detail.physical_only && namer->symbols->mappings.all.count > 0)
        namer->stack.count =
            runtime_frames_fold(namer->model, namer->stack.items, namer->stack.count);
    struct location *locations = namer->stack.items;
    for (size_t leaf = 0, root = namer->stack.count - 1; leaf < root; leaf++, root--) {
        struct location swapped = locations[leaf];
        locations[leaf] = locations[root];
        locations[root] = swapped;
    }
    model_name_lines(namer->model, locations, namer->stack.count);
    return stack_table_add(&namer->model->stacks, locations, namer->stack.count);
}

void stack_namer_release(struct stack_namer *namer)
{
    map_release(&namer->addresses);
    VEC_RELEASE(&namer->known);
    VEC_RELEASE(&namer->stack);
    logical_stack_release(&namer->logical);
    buf_release(&namer->name);
}
