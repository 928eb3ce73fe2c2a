#include "cli/analysis/namer.h"

#include "lib/nettrace/selftrace_events.h"

static bool intern_name(struct namer *namer, uint32_t *function)
{
    struct map *functions = &namer->model->functions;
    const struct map_entry *entry =
        namer->name.failed ? NULL : map_add(functions, namer->name.data, namer->name.size, NULL);
    buf_clear(&namer->name);
    if (entry)
        *function = (uint32_t)map_index(functions, entry);
    return entry != NULL;
}

static bool find_function(struct namer *namer, uint64_t address, uint64_t time, uint32_t *function,
                          bool *by_time)
{
    struct map_entry *known = map_find_u64(&namer->functions, address);
    if (known) {
        *function = (uint32_t)known->value;
        return true;
    }
    bool reused = false;
    symbols_put_name(namer->symbols, address, time, &namer->name, &reused);
    *by_time |= reused;
    if (!intern_name(namer, function))
        return false;
    /* Without memory for this, the name is only looked up again. */
    if (!reused && (known = map_add_u64(&namer->functions, address, NULL)))
        known->value = *function;
    return true;
}

uint32_t namer_stack(struct namer *namer, const uint64_t *frames, size_t count, uint64_t time,
                     bool *by_time)
{
    size_t depth = MAX(count, 1);
    if (!VEC_RESERVE(&namer->stack, depth))
        return STACK_NONE;
    uint32_t *functions = namer->stack.items;
    if (count == 0) {
        buf_put_text(&namer->name, SELFTRACE_MARKER_MODULE "![no stack]");
        if (!intern_name(namer, functions))
            return STACK_NONE;
    }
    for (size_t i = 0; i < count; i++) {
        if (!find_function(namer, frames[i], time, &functions[count - 1 - i], by_time))
            return STACK_NONE;
    }
    return stack_table_add(&namer->model->stacks, functions, depth * sizeof *functions);
}

void namer_release(struct namer *namer)
{
    map_release(&namer->functions);
    VEC_RELEASE(&namer->stack);
    buf_release(&namer->name);
}
