/* The one table behind the INI file, the environment, the flags, --help and docs/settings.md. */
#pragma once

#include "config/settings.h"
#include "config/words.h"

enum setting_kind {
    SETTING_SWITCH,
    SETTING_NUMBER,
    SETTING_DURATION,
    SETTING_SIZE,
    SETTING_PERCENT,
    SETTING_PATH,
    SETTING_LOG_LEVEL,
    SETTING_PROCESSES,
    SETTING_COUNTERS,
    SETTING_CHOICE,
    /* These have no offset: they add up to the samplers, runtime_providers and perf_events. */
    SETTING_PROFILES,
    SETTING_PROVIDERS,
    SETTING_CLR_EVENTS,
    SETTING_CLR_LEVEL,
    SETTING_PERF_EVENTS,
};

struct setting {
    const char *section;
    const char *key;
    const char *variable;
    const char *flags[3];
    const char *value_name;
    const char *fallback; /* the default, which an empty value means too */
    const char *help;
    enum setting_kind kind;
    bool zero_is_unlimited;
    size_t offset; /* in struct settings */
    uint64_t min, max;
    const char *const *choices; /* in the order of the field's enum; ends with NULL */
};

#define SETTING_COUNT 34
extern const struct setting setting_table[SETTING_COUNT];

/* NULL where there is none. No two sections have the same key. */
const struct setting *setting_find(struct span key);

static inline bool setting_names_events(const struct setting *setting)
{
    return setting->kind >= SETTING_PROFILES;
}

/* Sets the field. `file` is where the text stands, or NULL. A failure changes nothing. */
bool setting_assign(const struct setting *setting, struct settings *settings, struct span text,
                    const char *file, struct error *error);
/* Appends the field's value as an INI file would have it. */
void setting_print(const struct setting *setting, const struct settings *settings, struct buf *out);
/* Appends "1 to 1000", or nothing for a setting that is not a quantity. */
void setting_print_range(const struct setting *setting, struct buf *out);

/* The value of a text field before it is assigned, so that none is ever NULL. */
extern char settings_no_text[];
void settings_free_text(char *text);
