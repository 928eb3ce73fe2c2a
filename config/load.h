/* Loading settings for the command, which has flags and refuses every mistake. */
#pragma once

#include "config/settings.h"

#define SETTINGS_FILE_VARIABLE "SELFTRACE_CONFIG"

struct setting;

/* A value from the command line. Several for one list add up; otherwise the last one holds. */
struct setting_flag {
    const struct setting *setting;
    const char *flag; /* named in messages */
    const char *value;
};

struct settings_sources {
    const char *file;         /* must exist; NULL means SELFTRACE_CONFIG, else `default_file` */
    const char *default_file; /* may be missing, or NULL */
    const struct setting_flag *flags;
    size_t flag_count;
};

/*
 * Loads the defaults, the file, the environment and the flags. Each mistake is told to `report`,
 * and any mistake fails. Release `settings` either way.
 */
bool settings_load(struct settings *settings, const struct settings_sources *sources,
                   settings_warn_fn *report, void *context);
/* settings_load_text for the bytes of a file, which may be UTF-16. */
bool settings_load_bytes(struct settings *settings, const void *bytes, size_t size,
                         struct error *error);
/* settings_load_for_host, where the file at `path` has been read already. */
bool settings_reload_for_host(struct settings *settings, const char *path, const struct buf *bytes,
                              settings_warn_fn *warn, void *context, struct error *error);
