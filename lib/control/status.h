/* The answer to CONTROL_STATUS. Its texts are borrowed, from the agent's state or the message. */
#pragma once

#include "lib/base/vec.h"
#include "lib/control/message.h"

struct status_loss {
    const char *cause;
    const char *unit;
    uint64_t count;
};

struct status_session {
    uint32_t id;
    const char *origin; /* "settings", "command", "trigger" or "program" */
    const char *state;  /* "waiting", "running" or "stopping" */
    const char *output; /* "" where it goes to a command */
    const char *settings;
    const char *details; /* lines about the recorder, triggers and the like */
    uint32_t rate;       /* as set; 0 without sampling */
    uint64_t age_ns;
    uint64_t sample_count;
    uint64_t sampled_ns; /* the CPU time that those stand for */
    uint64_t event_count;
    VEC(struct status_loss) losses;
};

struct status_note {
    const char *topic;
    const char *text;
};

/* All zeros is an empty one, but no text may be NULL when it is written. */
struct status {
    uint64_t age_ns; /* of the agent */
    uint64_t agent_cpu_ns;
    uint64_t process_cpu_ns; /* since the agent started, with its own */
    uint64_t memory_bytes;   /* the agent's; 0 where it is not known */
    const char *settings_file;
    uint32_t reload_count;
    const char *reload_error; /* why the file, as it is now, is not in force; or "" */
    VEC(struct status_session) sessions;
    VEC(struct status_note) notes;
};

void status_release(struct status *status);
void status_write(const struct status *status, struct buf *out);
/* Release `status` either way. */
bool status_read(struct status *status, struct cursor *cursor, struct error *error);
