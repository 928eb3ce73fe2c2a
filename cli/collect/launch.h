/* `collect -- CMD`, from the start of the program to the files written. */
#pragma once

#include "cli/export/export.h"
#include "config/settings.h"

struct launch {
    char **words;       /* the program and its arguments, as main got them */
    const char *output; /* after -o, or NULL */
    enum format format; /* of a second file beside each nettrace file */
    bool silences_program;
    bool shows_progress;
    const char *folder_only_flag; /* one that was given and that a single file cannot honour */
};

/* Returns the exit code. It points `settings` at the place where the chunks go. */
int launch_run(const struct launch *launch, struct settings *settings);
