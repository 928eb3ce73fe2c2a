/* A section [trigger.NAME]. */
#pragma once

#include "config/condition.h"
#include "lib/dump/request.h"

#define TRIGGER_LIMIT 32

enum trigger_action {
    DO_SNAPSHOT = 1,
    /* These run one after the other, in the order of agent/trigger/response.c. */
    DO_STACKS = 2,
    DO_PROFILE = 4,
    DO_DUMP = 8,
    DO_HEAP = 16,
    DO_ASYNC = 32,
};

enum trigger_key {
    TRIGGER_WHEN,
    TRIGGER_FOR,
    TRIGGER_DO,
    TRIGGER_AFTER,
    TRIGGER_COOLDOWN,
    TRIGGER_MAX,
    TRIGGER_DUMP_TYPE,
    TRIGGER_KEY_COUNT,
};

/* In that order; ends with NULL. */
extern const char *const trigger_keys[];

struct settings;

struct trigger {
    char *name;
    struct condition when;
    uint64_t for_ns;
    unsigned actions; /* a set of enum trigger_action */
    uint64_t after_ns;
    uint64_t cooldown_ns;
    uint32_t max; /* 0: no limit */
    enum dump_type dump_type;
    struct settings *profile; /* for DO_PROFILE; only what names events is set */
};

/* Sets the defaults. False without memory; release it either way. */
bool trigger_init(struct trigger *trigger, struct span name);
void trigger_release(struct trigger *trigger);
/* An empty text means the default, except for `when`. */
bool trigger_assign(struct trigger *trigger, enum trigger_key key, struct span text,
                    struct error *error);
/* After all keys: checks that they fit together, and names the one to blame. */
bool trigger_settle(struct trigger *trigger, enum trigger_key *blamed, struct error *error);
/* Appends the section's heading and its own keys. */
void trigger_print(const struct trigger *trigger, struct buf *out);
/* "snapshot, stacks" */
void trigger_print_actions(unsigned actions, struct buf *out);
