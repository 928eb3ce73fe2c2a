/* A trigger's actions but the snapshot. For the collector only, and no call waits. */
#pragma once

#include "agent/runtime/runtime_command.h"
#include "agent/session/session.h"
#include "agent/trigger/createdump.h"
#include "agent/trigger/disk_job.h"
#include "agent/trigger/own_command.h"

/* One action on its way. */
struct action {
    /* The caller sets these, and zeroes the rest. */
    const struct trigger *trigger;
    const struct settings *settings; /* of the trigger's session */
    struct snapshot *snapshot;
    const struct own_event *firing; /* for the traces that the action starts */
    uint64_t memory_room;           /* UINT64_MAX: no limit */
    uint64_t anonymous_bytes;
    bool process_ends; /* may be set at any step */

    unsigned step; /* each kind counts its own, from 0 */
    struct disk_job *job;
    struct runtime_command command;
    struct createdump child;
    struct own_command *own_command;
    enum dump_type dump_type;
    uint32_t session_id;
    bool has_run;       /* that session */
    struct error error; /* an empty message: none */
};

enum action_state {
    ACTION_GOES_ON,
    ACTION_DONE,
    ACTION_FAILED,
};

/* Moves the action on as far as it can go now. `error` says why one has failed. */
typedef enum action_state action_fn(struct action *action);

action_fn action_take_stacks, action_list_awaits, action_profile, action_dump, action_walk_heap;
/* Also for one that goes on. */
void action_release(struct action *action);

/* The rest is for the actions' own files. */

enum action_state action_send(struct action *action, struct disk_job_order order);
/* ACTION_DONE once the job has gone well. */
enum action_state action_await_job(struct action *action);
/* Appends the path of something in the snapshot's folder. */
void action_print_path(const struct action *action, const char *name, struct buf *out);
