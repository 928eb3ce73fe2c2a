/* Static fields, whose values lie apart from their types. */
#pragma once

#include "cli/dump/process.h"

/* The address of its value, or 0: for a thread static, and where the type has not been used. */
uint64_t dump_static_address(struct dump_process *process, uint64_t type,
                             const struct dac_field *field);
/* Adds the names, as "Type.field", of the static references by their addresses. Free each. */
void dump_statics_name(struct dump_process *process, struct map *names);

typedef VEC(struct dump_row {
    uint32_t row;
    uint64_t type;
}) dump_rows;

/* Appends the loaded types that a module defines, or else those that it refers to. */
void dump_module_types(struct dump_process *process, uint64_t module, bool referred,
                       dump_rows *rows);
