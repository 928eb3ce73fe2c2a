/* The files that can hold a portable PDB: an assembly, and a single-file bundle. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

/* Puts the PDB that is embedded in an assembly into `pdb`, in place of what that held. */
bool assembly_unpack_pdb(struct cursor assembly, struct buf *pdb);

/* The bundled file of this name, which is unpacked into `room` if it has to be; or a failed one. */
struct cursor bundle_find_file(struct cursor bundle, uint64_t header, const char *name,
                               struct buf *room);

/* The bytes of a source file that a PDB holds, by way of `room` in the same manner. */
struct cursor source_unpack(struct cursor stored, struct buf *room);
