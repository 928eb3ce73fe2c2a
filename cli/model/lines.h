/* The lines of the model's locations. */
#pragma once

#include "cli/model/model.h"
#include "cli/symbols/source_lines.h"

/* Sets the location's file and line. Look a line up only where `stacks.detail.with_lines` is set.
 */
void model_set_line(struct model *model, struct location *location, struct source_line line);
/* In hex, or "". */
const char *model_file_checksum(const struct model *model, uint32_t file);
