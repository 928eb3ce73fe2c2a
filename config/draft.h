/* Settings while they load: every value from every layer, with where it came from. */
#pragma once

#include "config/ini.h"
#include "config/table.h"

#define USER_PROFILE_LIMIT 64

enum layer {
    LAYER_FILE = 1,
    LAYER_ENVIRONMENT,
    LAYER_FLAGS
};

struct assignment {
    const struct setting *setting;
    struct span value;
    enum layer layer;
    const char *place; /* the file, the variable or the flag */
    unsigned line;
    struct user_profile *profile; /* NULL outside [profile.NAME] and [trigger.NAME] */
};

struct user_profile {
    char *name;
    enum {
        PROFILE_UNSEEN,
        PROFILE_OPEN,
        PROFILE_ADDED
    } state;
};

struct draft_trigger {
    struct user_profile events; /* its keys that name events, and its name */
    struct ini_entry *entries[TRIGGER_KEY_COUNT];
    const char *file;
    unsigned line;
};

struct draft {
    VEC(struct assignment) assignments; /* in the order of their layers */
    enum layer top_layer[SETTING_COUNT];
    struct user_profile profiles[USER_PROFILE_LIMIT];
    size_t profile_count;
    struct draft_trigger *triggers[TRIGGER_LIMIT];
    size_t trigger_count;
    struct ini ini;

    bool is_strict; /* fails on what a host skips */
    settings_warn_fn *report;
    void *context;
    struct error *first_error; /* where not NULL, takes the first failure in place of `report` */
    unsigned mistakes;
    bool failed;
};

void draft_release(struct draft *draft);
void draft_assign(struct draft *draft, struct assignment assignment);
void draft_add_file(struct draft *draft, const void *bytes, size_t size, const char *name);
/* Fills in the samplers, runtime_providers and perf_events. */
void draft_add_up_events(struct draft *draft, struct settings *settings);
/* The same for the keys of one section, and without defaults. */
void draft_add_up_group(struct draft *draft, struct user_profile *group, struct settings *settings);
struct draft_trigger *draft_open_trigger(struct draft *draft, struct span name, const char *file,
                                         unsigned line, struct error *error);
/* Adds the providers that they need too, but appends the counters that they read to that list. */
void draft_add_triggers(struct draft *draft, struct settings *settings, struct buf *counters);
struct user_profile *draft_find_profile(struct draft *draft, struct span name);

/* A mistake that a host survives. */
void draft_warn(struct draft *draft, struct error *error);
void draft_fail(struct draft *draft, struct error *error);
/* Puts the assignment's place before the message. */
void draft_fail_at(struct draft *draft, const struct assignment *assignment, struct error *error);

/* Whether no later layer replaces the value. */
static inline bool draft_holds(const struct draft *draft, const struct assignment *assignment)
{
    return assignment->profile ||
           assignment->layer == draft->top_layer[assignment->setting - setting_table];
}
