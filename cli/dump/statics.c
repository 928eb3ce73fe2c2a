#include "cli/dump/statics.h"

#define MAX_ASSEMBLIES 16384
#define MAX_TYPES (1U << 24)

uint64_t dump_static_address(struct dump_process *process, uint64_t address,
                             const struct dac_field *field)
{
    const struct managed_type *type = dump_type(process, address);
    struct {
        uint64_t unused[4], references, numbers;
    } bases = {0};
    if (!type || field->is_thread_static)
        return 0;
    if (process->dac.sos14)
        (void)DAC_CALL(process->dac.sos14, DAC14_STATICS, address, DAC_OUT(&bases.numbers),
                       DAC_OUT(&bases.references));
    else if (!type->data.has_own_statics)
        (void)DAC_CALL(process->dac.sos, DAC_MODULE_STATICS, type->data.module, DAC_OUT(&bases));
    bool is_boxed = field->element == CLR_ELEMENT_CLASS || field->element == CLR_ELEMENT_STRUCTURE;
    uint64_t base = is_boxed ? bases.references : bases.numbers;
    return base ? base + field->offset : 0;
}

static void take_row(uint32_t row, uint64_t type, dump_rows *rows)
{
    if (rows->count < MAX_TYPES)
        VEC_PUSH(rows, (struct dump_row){row, type});
}

void dump_module_types(struct dump_process *process, uint64_t module, bool referred,
                       dump_rows *rows)
{
    (void)DAC_CALL(process->dac.sos, DAC_MODULE_MAP, referred, module, DAC_OUT(take_row),
                   DAC_OUT(rows));
}

static void name_statics_of(struct dump_process *process, uint64_t type, struct map *names)
{
    struct clr_reader reader = {.target = &process->target->memory};
    struct clr_members members;
    clr_members_open(&members, &process->clr, &reader, type);
    for (struct clr_member member; clr_members_next(&members, &member);) {
        struct dac_field field = {.element = member.element,
                                  .offset = member.offset,
                                  .is_thread_static = member.is_thread_static};
        bool is_reference = member.is_static && (member.element == CLR_ELEMENT_CLASS ||
                                                 member.element == CLR_ELEMENT_STRUCTURE);
        uint64_t address = is_reference ? dump_static_address(process, type, &field) : 0;
        if (!address || map_find_u64(names, address))
            continue;
        struct buf name = {0};
        buf_printf(&name, "%s.", dump_type_name(process, dump_type(process, type)));
        clr_metadata_put_field(&members.metadata, member.row, &name);
        map_add_u64(names, address, NULL)->pointer = buf_take_text(&name);
    }
}

void dump_statics_name(struct dump_process *process, struct map *names)
{
    void *sos = process->dac.sos;
    SCOPED_MEMORY uint64_t *assemblies = calloc(MAX_ASSEMBLIES, sizeof *assemblies);
    SCOPED_MEMORY dump_rows rows = {0};
    uint64_t domain = 0, module;
    uint32_t count = 0, needed;
    (void)DAC_CALL(sos, DAC_DOMAINS, 1, DAC_OUT(&domain), DAC_OUT(&needed));
    (void)DAC_CALL(sos, DAC_ASSEMBLIES, domain, MAX_ASSEMBLIES, DAC_OUT(assemblies),
                   DAC_OUT(&count));
    for (uint32_t i = 0; i < MIN(count, MAX_ASSEMBLIES); i++)
        if (DAC_CALL(sos, DAC_ASSEMBLY_MODULES, assemblies[i], 1, DAC_OUT(&module),
                     DAC_OUT(&needed)))
            dump_module_types(process, module, false, &rows);
    VEC_FOREACH (row, &rows)
        name_statics_of(process, row->type, names);
}
