/* The events that say which place in its function a frame stands for. See docs/format.md. */
#pragma once

#include "lib/events/selftrace_fields.h"

enum place_kind {
    PLACE_IN_IL,
    PLACE_AWAIT,      /* `Offset` counts the awaits before it */
    PLACE_NATIVE,     /* the address is that of an instruction */
    PLACE_IN_HANDLER, /* as PLACE_IN_IL, in a block that has a frame of its own above its method's
                       */
};

#define PLACE_NO_OFFSET (-1)
#define PLACE_MAX_INLINED 32

/* clang-format off */
/* `Inlined` times INLINED_FIELDS follow, innermost first, which the metadata does not describe. */
#define PLACE_FIELDS(F, O) \
    F(u64, Address) F(u32, Distance) F(i32, Offset) F(u8, Kind) F(n32, Inlined)
DECODER(place, PLACE_FIELDS)
#define INLINED_FIELDS(F, O) F(u64, Method) F(i32, Offset)
DECODER(inlined, INLINED_FIELDS)
#define PDB_FIELDS(F, O) F(u64, ModuleId) F(text, Id) F(text, Path) F(text, Checksum) O(text, Bundle)
DECODER(pdb, PDB_FIELDS)
/* clang-format on */
