/* `collect -- CMD`, from the start of the program to the files written. */
#pragma once

#include "cli/collect/stopping_event.h"
#include "cli/collect/store.h"

struct launch {
    char **words; /* the program and its arguments, as main got them */
    struct store_request store;
    struct stopping_event *stop;
    bool silences_program;
    bool shows_progress;
};

/* Returns the exit code. It points `settings` at the place where the chunks go. */
int launch_run(const struct launch *launch, struct settings *settings);
