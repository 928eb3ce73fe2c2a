/* The events in which the command puts the lines that it found into a trace. See docs/format.md. */
#pragma once

#include "lib/events/selftrace_fields.h"

/* clang-format off */
#define SOURCE_FILE_FIELDS(F, O) F(u32, Id) F(text, Path) F(text, Checksum)
DECODER(source_file, SOURCE_FILE_FIELDS)
#define LINE_FIELDS(F, O) \
    F(u64, Build) F(u64, Place) F(u32, Depth) F(u32, FileId) F(u32, Line) F(text, Inlined)
DECODER(line, LINE_FIELDS)
/* clang-format on */
