#include "lib/clr/await_states.h"
#include "lib/clr/opcode.h"

int32_t clr_state_stored(const clr_il_steps *steps, size_t at)
{
    const struct clr_il_step *step = &steps->items[at];
    if (at + 3 >= steps->count || step->opcode < LOAD_0 || step->opcode > LOAD_SMALL ||
        step[1].opcode != DUPLICATE || step[2].opcode != STORE_LOCAL_0 ||
        step[3].opcode != STORE_FIELD)
        return -1;
    return step->opcode == LOAD_SMALL ? (int8_t)step->operand : (int32_t)step->opcode - LOAD_0;
}

int32_t clr_await_number(const struct clr *clr, uint64_t method, int32_t state)
{
    SCOPED_MEMORY clr_il_steps steps = {0};
    if (state <= 0 || !clr_il_read_steps(clr, method, &steps))
        return state;
    int32_t before = 0;
    for (size_t at = 0; at < steps.count; at++) {
        int32_t stored = clr_state_stored(&steps, at);
        if (stored == state)
            return before;
        before += stored >= 0;
    }
    return state;
}
