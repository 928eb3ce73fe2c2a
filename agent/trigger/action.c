#include "agent/trigger/action.h"

#include "agent/session/ending.h"
#include "agent/session/sessions.h"
#include "agent/session/thread_stacks.h"
#include "lib/base/clock.h"
#include "lib/nettrace/snapshot_name.h"

#define AWAITS_BYTES (256U << 10) /* several times what a large service has */

void action_release(struct action *action)
{
    thread_stacks_cancel(action);
    disk_job_release(action->job);
    bool was_dumping = action->child.pid != 0 || action->command.stream;
    runtime_command_release(&action->command);
    own_command_release(action->own_command);
    createdump_stop(&action->child);
    if (was_dumping)
        ending_extend(clock_now());
    if (action->session_id != 0)
        sessions_stop(action->session_id);
    *action = (struct action){0};
}

enum action_state action_send(struct action *action, struct disk_job_order order)
{
    disk_job_release(action->job);
    action->job = disk_job_send(action->snapshot, order);
    action->step++;
    return action->job || error_set(&action->error, "out of memory") ? ACTION_GOES_ON
                                                                     : ACTION_FAILED;
}

enum action_state action_await_job(struct action *action)
{
    if (!disk_job_is_done(action->job))
        return ACTION_GOES_ON;
    const struct error *failure = disk_job_failure(action->job);
    if (failure)
        action->error = *failure;
    return failure ? ACTION_FAILED : ACTION_DONE;
}

void action_print_path(const struct action *action, const char *name, struct buf *out)
{
    struct snapshot_result result;
    snapshot_poll(action->snapshot, &result);
    buf_printf(out, "%s/%s", result.path, name);
}

static void on_stacks(void *context, const struct stacks *stacks, const struct error *error)
{
    struct action *action = context;
    struct disk_job_order order = {.kind = DISK_JOB_WRITE_STACKS};
    if (stacks) {
        stacks_print(stacks, stacks_plain_name, &order.text);
        action_send(action, order);
    } else {
        action->error = *error;
    }
}

enum action_state action_take_stacks(struct action *action)
{
    if (action->step == 0 && !thread_stacks_request(on_stacks, action))
        error_set(&action->error, "out of memory");
    action->step = MAX(action->step, 1);
    if (action->error.message[0])
        return ACTION_FAILED;
    return action->job ? action_await_job(action) : ACTION_GOES_ON;
}

enum action_state action_list_awaits(struct action *action)
{
    if (action->step == 0 && !sessions_host()->has_runtime) {
        error_set(&action->error, "that needs a .NET process with diagnostics turned on");
        return ACTION_FAILED;
    }
    if (action->step == 0)
        return action_send(
            action, (struct disk_job_order){.kind = DISK_JOB_MAKE_ROOM, .size = AWAITS_BYTES});
    if (!action->own_command) {
        enum action_state state = action_await_job(action);
        if (state != ACTION_DONE)
            return state;
        SCOPED(buf) path = {0};
        action_print_path(action, SNAPSHOT_AWAITS, &path);
        action->own_command =
            own_command_start((const char *[]){"stacks", "--async", NULL}, buf_text(&path),
                              action->settings->container_cgroup, &action->error);
    }
    if (action->own_command && !own_command_has_ended(action->own_command, &action->error))
        return ACTION_GOES_ON;
    return action->error.message[0] ? ACTION_FAILED : ACTION_DONE;
}
