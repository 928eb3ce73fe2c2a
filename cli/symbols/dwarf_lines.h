/* The lines and inlined functions of one ELF file, from its DWARF. */
#pragma once

#include "cli/symbols/source_lines.h"

struct dwarf_lines;

/* NULL where it cannot be read. */
struct dwarf_lines *dwarf_lines_open(const char *path);
/*
 * Fills in the frames at an address, innermost first, and gives their count. Their texts last as
 * long as `lines`. A function's start stands for all of it in a trace, and so has none.
 */
size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
                        struct source_frame frames[SOURCE_FRAMES_MOST]);
void dwarf_lines_close(struct dwarf_lines *lines);
