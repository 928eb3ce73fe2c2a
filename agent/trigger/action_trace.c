/* The two actions that are sessions of their own: heavier profiles, and a walk of the heap. */
#include <inttypes.h>
#include <stdio.h>

#include "agent/core/log.h"
#include "agent/session/sessions.h"
#include "agent/trigger/action.h"
#include "config/providers.h"
#include "lib/base/copy_request.h"
#include "lib/heap/walk_request.h"
#include "lib/nettrace/snapshot_name.h"

#define MIB (UINT64_C(1) << 20)
#define LARGEST_PROFILE (64 * MIB)
/* The least that max_memory can be. */
#define LEAST_MEMORY (4 * MIB)

enum step {
    STEP_BEGIN,
    STEP_PREPARING,
    STEP_COPYING,
    STEP_RESETTING, /* these two: before a walk */
    STEP_ENDING_RESET,
    STEP_STARTING,
    STEP_ENDING,
};

typedef bool settings_fn(const struct action *action, struct settings *settings,
                         struct error *error);

static bool discard(struct output_outlet *outlet, const struct chunk_name *name, const void *bytes,
                    size_t size)
{
    (void)outlet, (void)name, (void)bytes, (void)size;
    return true;
}

/* Its trace goes to that folder of the snapshot; for STEP_RESETTING, nowhere. */
static enum action_state start_session(struct action *action, enum step step, const char *folder,
                                       settings_fn *fill)
{
    static struct output_outlet nowhere = {.take = discard};
    struct session_options options = {.origin = SESSION_OF_TRIGGER,
                                      .outlet = step == STEP_RESETTING ? &nowhere : NULL};
    SCOPED(buf) path = {0};
    SCOPED(settings) settings = {0};
    action_print_path(action, folder, &path);
    const char *output = buf_text(&path);
    action->session_id = 0;
    action->has_run = false;
    if ((!path.failed || error_set(&action->error, "out of memory")) &&
        settings_derive(&settings, action->settings, output, &action->error) &&
        fill(action, &settings, &action->error))
        action->session_id = sessions_add(&settings, &options, &action->error);
    action->step = step;
    return action->session_id ? ACTION_GOES_ON : ACTION_FAILED;
}

/* ACTION_DONE once the session runs, and the runtime has answered it. */
static enum action_state await_start(struct action *action)
{
    struct session *session = sessions_find(action->session_id);
    if (!session || (!session->has_run && session->state == SESSION_ENDED) ||
        session->events.failed) {
        /* A short profile can be over before the runtime has answered. */
        if (!session && action->has_run)
            return ACTION_DONE;
        error_set(&action->error, "its session could not start");
        return ACTION_FAILED;
    }
    if (!action->has_run && session_is_open(session)) {
        /* The trigger fired before this trace began. */
        struct own_event firing = *action->firing;
        firing.time = session->start_at;
        output_own_event(session->output, &firing);
        action->has_run = true;
    }
    const struct stream *stream = session->events.stream;
    return action->has_run && (!stream || stream->state >= STREAM_OPEN) ? ACTION_DONE
                                                                        : ACTION_GOES_ON;
}

static uint64_t profile_cap(const struct action *action)
{
    uint64_t cap = action->settings->max_snapshots;
    return cap != 0 ? MIN(cap / 4, LARGEST_PROFILE) : LARGEST_PROFILE;
}

/* A session fills its budget only in a flood, and the host must then still have the most. */
static uint64_t profile_memory(const struct action *action)
{
    return MIN(action->settings->max_memory, action->memory_room / 4);
}

static bool fill_profile(const struct action *action, struct settings *settings,
                         struct error *error)
{
    settings->duration_ns = action->trigger->after_ns;
    settings->max_disk = profile_cap(action);
    settings->max_memory = profile_memory(action);
    return settings_add_events(settings, action->settings, error) &&
           settings_add_events(settings, action->trigger->profile, error);
}

enum action_state action_profile(struct action *action)
{
    if (action->step == STEP_BEGIN && profile_memory(action) < LEAST_MEMORY) {
        error_set(&action->error, "only %" PRIu64 "M are left under the memory limit",
                  action->memory_room / MIB);
        return ACTION_FAILED;
    }
    if (action->step == STEP_BEGIN)
        return action_send(action, (struct disk_job_order){.kind = DISK_JOB_MAKE_ROOM,
                                                           .size = profile_cap(action)});
    bool prepares = action->step == STEP_PREPARING;
    enum action_state state = prepares ? action_await_job(action) : await_start(action);
    if (state == ACTION_DONE && prepares)
        return start_session(action, STEP_STARTING, SNAPSHOT_PROFILES, fill_profile);
    if (state == ACTION_DONE)
        action->session_id = 0; /* its duration ends it, while the next actions run */
    return state;
}

static bool ask_for_keywords(struct settings *settings, uint64_t keywords, struct error *error)
{
    settings->event_stacks = EVENT_STACKS_MANAGED;
    settings->container_record = false;
    char provider[96];
    snprintf(provider, sizeof provider, HEAP_WALK_PROVIDER ":%" PRIx64 ":%d", keywords,
             HEAP_WALK_LEVEL);
    return providers_add(settings, span_of(provider), error);
}

static bool fill_reset(const struct action *action, struct settings *settings, struct error *error)
{
    (void)action;
    settings->max_memory = LEAST_MEMORY;
    return ask_for_keywords(settings, HEAP_WALK_RESET_KEYWORDS, error);
}

static bool fill_walk(const struct action *action, struct settings *settings, struct error *error)
{
    uint32_t buffer_mb;
    if (!heap_walk_buffer(action->anonymous_bytes, action->memory_room, &buffer_mb, error))
        return false;
    settings->max_memory = 2 * MIB * buffer_mb; /* half of which is the runtime's buffer */
    settings->max_disk = 0;                     /* a walk is of use only as a whole */
    return ask_for_keywords(settings, HEAP_WALK_LISTEN_KEYWORDS | HEAP_WALK_START_KEYWORDS, error);
}

static enum action_state prepare_walk(struct action *action)
{
    uint32_t buffer_mb;
    if (!sessions_host()->has_runtime)
        error_set(&action->error, "that needs a .NET process with diagnostics turned on");
    else if (action->anonymous_bytes == UINT64_MAX)
        error_set(&action->error, "its size cannot be told without /proc");
    else if (heap_walk_buffer(action->anonymous_bytes, action->memory_room, &buffer_mb,
                              &action->error))
        /* The events of a dense heap are twice its size, and LZ4 leaves less than half of them. */
        return action_send(
            action, (struct disk_job_order){.kind = DISK_JOB_MAKE_ROOM,
                                            .size = heap_walk_estimate(action->anonymous_bytes)});
    return ACTION_FAILED;
}

static enum action_state await_copy(struct action *action)
{
    if (action->own_command && !own_command_has_ended(action->own_command, &action->error))
        return ACTION_GOES_ON;
    if (!action->error.message[0])
        return ACTION_DONE;
    if (strstr(action->error.message, COPY_GIVEN_UP))
        return ACTION_FAILED;
    log_info("the trigger %s pauses the process for its heap: %s", action->trigger->name,
             action->error.message);
    action->error.message[0] = '\0';
    return start_session(action, STEP_RESETTING, SNAPSHOT_HEAP, fill_reset);
}

static enum action_state start_copy(struct action *action)
{
    SCOPED(buf) path = {0};
    action_print_path(action, SNAPSHOT_HEAP, &path);
    const char *words[] = {"gcdump", "collect", "--no-pause",    "-t",
                           "600",    "-o",      buf_text(&path), NULL};
    action->own_command =
        own_command_start(words, NULL, action->settings->container_cgroup, &action->error);
    action->step = STEP_COPYING;
    return await_copy(action);
}

enum action_state action_walk_heap(struct action *action)
{
    enum action_state state;
    switch (action->step) {
    case STEP_BEGIN:
        return prepare_walk(action);
    case STEP_PREPARING:
        state = action_await_job(action);
        return state == ACTION_DONE ? start_copy(action) : state;
    case STEP_COPYING:
        return await_copy(action);
    case STEP_ENDING_RESET:
        return sessions_find(action->session_id)
                   ? ACTION_GOES_ON
                   : start_session(action, STEP_STARTING, SNAPSHOT_HEAP, fill_walk);
    case STEP_ENDING:
        return sessions_find(action->session_id) ? ACTION_GOES_ON : ACTION_DONE;
    default:
        /* The runtime answers once a walk is over, and sends all of it before the stream ends. */
        state = await_start(action);
        if (state != ACTION_DONE)
            return state;
        sessions_stop(action->session_id);
        action->step++;
        return ACTION_GOES_ON;
    }
}
