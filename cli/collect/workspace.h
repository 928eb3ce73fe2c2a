/* The private folder of one `collect`, and the environment that points the agent at it. */
#pragma once

#include "config/settings.h"

struct workspace {
    char *folder;
    char *settings_file;
    char *chunks;       /* a folder inside */
    char *library_link; /* exists only where the library's own path cannot be preloaded */
};

/* Makes it in TMPDIR, else in /tmp, else in `last_resort`. Release it either way. */
bool workspace_init(struct workspace *workspace, const char *last_resort, struct error *error);
/* Writes `settings`, and changes this process's environment so that its children are traced. */
bool workspace_export(const struct workspace *workspace, const struct settings *settings,
                      struct error *error);
/* Takes the settings away, which ends the sessions of processes that outlive the program. */
void workspace_end_sessions(const struct workspace *workspace);
/* Removes the folder, unless `keep_chunks`. */
void workspace_release(struct workspace *workspace, bool keep_chunks);
