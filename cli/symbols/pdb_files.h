/* Finds the portable PDB that has a module's id. */
#pragma once

#include "cli/symbols/pdb.h"
#include "cli/symbols/source_lines.h"

struct pdb_file {
    struct buf bytes;
    struct pdb pdb;
};

/* False where there is none. Release the bytes either way. */
bool pdb_file_find(struct pdb_file *found, struct debug_files *files,
                   const struct managed_place *place);
