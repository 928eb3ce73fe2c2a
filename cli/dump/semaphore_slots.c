#include "cli/dump/semaphore_slots.h"

#include "lib/clr/il.h"
#include "lib/clr/opcode.h"

#define METHOD_TABLE 6

uint32_t semaphore_slots_at_most(struct dump_process *process, uint64_t semaphore)
{
    uint32_t most = (uint32_t)dump_field(process, semaphore, "m_maxCount", sizeof most);
    return most == INT32_MAX ? 0 : most;
}

/* The last argument of the new object that is stored at `at`, if it is a constant; or 0. */
static uint32_t constant_given(const clr_il_steps *steps, size_t at)
{
    if (at < 2 || steps->items[at - 1].opcode != NEW_OBJECT)
        return 0;
    const struct clr_il_step *load = &steps->items[at - 2];
    bool is_one_of_two = at > 2 && (load[-1].opcode == JUMP_NEAR || load[-1].opcode == JUMP);
    if (is_one_of_two || load->opcode < LOAD_0 || load->opcode > LOAD_NUMBER)
        return 0;
    return load->opcode >= LOAD_SMALL ? load->operand : load->opcode - LOAD_0;
}

static void read_stores(struct dump_process *process, struct map *known, uint64_t module)
{
    struct clr_reader reader = {.target = &process->target->memory};
    struct clr_metadata metadata;
    clr_metadata_open(&metadata, &process->clr, &reader, module);
    for (uint32_t row = 1; row <= metadata.row_counts[METHOD_TABLE]; row++) {
        SCOPED_MEMORY clr_il_steps steps = {0};
        reader = (struct clr_reader){.target = reader.target}; /* an abstract method fails it */
        clr_il_read_row(&metadata, row, &steps);
        for (size_t at = 0; at < steps.count; at++) {
            if (steps.items[at].opcode != STORE_FIELD && steps.items[at].opcode != STORE_STATIC)
                continue;
            const uint64_t key[] = {module, steps.items[at].operand};
            bool is_first;
            struct map_entry *entry = map_add(known, key, sizeof key, &is_first);
            uint32_t given = constant_given(&steps, at);
            entry->value = is_first || entry->value == given ? given : 0;
        }
    }
}

uint32_t semaphore_slots_of_field(struct dump_process *process, struct map *known, uint64_t module,
                                  uint32_t field)
{
    bool is_new;
    map_add_u64(known, module, &is_new);
    if (is_new)
        read_stores(process, known, module);
    const uint64_t key[] = {module, field};
    const struct map_entry *entry = map_find(known, key, sizeof key);
    return entry ? (uint32_t)entry->value : 0;
}
