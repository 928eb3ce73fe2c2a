/* Two traces' routes as the series of a comparison, in one view. */
#pragma once

#include "cli/diff/comparison.h"
#include "cli/diff/side.h"

/* Each series has one figure. The caller releases it. */
struct comparison compare_routes(const struct side *sides, enum view view);
/* Those that the glob matches, together. */
struct change compare_matching_routes(const struct side *sides, enum view view, const char *glob);
