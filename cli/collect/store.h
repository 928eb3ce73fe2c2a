/* Where the chunks of one `collect` go while it runs, and the files that are made of them. */
#pragma once

#include "cli/base/command.h"
#include "cli/collect/results.h"
#include "cli/collect/workspace.h"

struct store_request {
    const char *output;           /* after -o, or NULL */
    const struct exporter *also;  /* for a second file beside each nettrace file; or NULL */
    const char *folder_only_flag; /* one that was given and that a single file cannot honour */
    bool one_file;                /* for all processes */
};

struct store {
    const struct store_request *request;
    struct destination destination;
    struct workspace workspace;
    const char *root; /* of the traced process's files, or NULL */
    enum results_outcome outcome;
};

/*
 * Points `settings` at the folder for the chunks. Says what is wrong, and returns 0,
 * EXIT_CODE_USAGE or `failure`. Release `store` either way.
 */
int store_open(struct store *store, const struct store_request *request, struct settings *settings,
               enum exit_code failure);
/* Says so, with the `reason`, where there are any. */
void store_drop_triggers(struct settings *settings, const char *reason);
/* Makes the files, says what became of them, and sets `outcome`. */
void store_finish(struct store *store);
void store_release(struct store *store);
