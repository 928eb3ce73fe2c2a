/* Which PDB each managed module has. For the collector only. */
#pragma once

#include "lib/clr/method.h"

/*
 * For the module of a method that can be unloaded: reads that while it is there, and gives an id
 * that no other build of it has. 0 where it has no PDB.
 */
uint64_t managed_pdbs_keep(const struct clr *clr, const struct clr_method *method);
/* The texts of clr_pdb_put, or NULL. Valid until the next call here. */
const char *managed_pdbs_find(uint64_t module_id);
