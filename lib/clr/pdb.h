/* Which portable PDB belongs to a module, as its debug directory says. */
#pragma once

#include "lib/clr/runtime.h"

/*
 * Appends three texts, each with its NUL: the PDB's id in 40 hex digits, its path, and its checksum
 * as "SHA256:HEX" or nothing. False where it has none, or its IL may have been edited since.
 */
bool clr_pdb_put(const struct clr *clr, uint64_t module, struct buf *out);
