/* `diff --format html`: a differential flame graph of each view that both traces have. */
#pragma once

#include "cli/diff/diff.h"

/* `path` is as for output_file_open. */
bool diff_page_write(const struct diff *diff, const char *path, struct error *error);
