/* The parts of the summary that say where the time of a .NET program goes. */
#pragma once

#include "cli/analyses/analyses.h"
#include "cli/base/sheet.h"

/* The user's heaviest methods, each with what runs beneath it. */
void own_code_put_methods(struct sheet *sheet, const struct model *model, enum view view);
/* The routes that take the most CPU time, from analyses of ANALYSIS_ROUTES. */
void own_code_put_routes(struct sheet *sheet, const struct analyses *analyses);
/* One line that splits the view by enum activity. */
void own_code_put_split(struct sheet *sheet, const struct model *model, enum view view);
