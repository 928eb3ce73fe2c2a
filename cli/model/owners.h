/* Whose code each module is: as --my-code says, else as the agent read it, else by its name. */
#pragma once

#include "cli/model/model.h"
#include "cli/symbols/symbols.h"

/* Takes an Assembly event. Where processes differ, the word that is closer to the user holds. */
void owners_take_event(struct model *model, const struct nettrace_event *event);
/* Finds out whether the process is a single-file program, before its stacks are named. */
void owners_take_process(struct model *model, const struct process *process,
                         const struct symbols *symbols);
/* Fills in what a function's module and name tell. Its `module` and `origin` must be set. */
void owners_classify(struct model *model, size_t function);
/* Warns of each pattern of --my-code that matches no module. */
void owners_check(struct model *model);
