/* Has the runtime start createdump, which stops every thread of the process while it works. */
#include "agent/session/sessions.h"
#include "agent/trigger/action.h"
#include "lib/nettrace/snapshot_name.h"

enum step {
    STEP_BEGIN,
    STEP_PREPARING,
    STEP_DUMPING,
    STEP_CHECKING,
};

static enum action_state ask_runtime(struct action *action)
{
    struct buf path = {0}, message = {0};
    action_print_path(action, SNAPSHOT_DUMP, &path);
    dump_request_write(&message, &(struct dump_request){.path = buf_text(&path),
                                                        .type = action->trigger->dump_type});
    message.failed |= path.failed;
    bool asked = ask_start(&action->ask, &message, &action->error);
    buf_release(&path);
    buf_release(&message);
    action->step = STEP_DUMPING;
    return asked ? ACTION_GOES_ON : ACTION_FAILED;
}

static enum action_state await_runtime(struct action *action)
{
    struct ipc_reply reply;
    enum ipc_answer answer = ask_poll(&action->ask, &reply, &action->error);
    if (answer == IPC_INCOMPLETE)
        return ACTION_GOES_ON;
    if (answer == IPC_REFUSED) {
        struct buf reason = {0};
        dump_refusal_read(reply.payload, &reason);
        error_set(&action->error, "the runtime refused with error 0x%08x%s%s", reply.code,
                  reason.size ? ": " : "", buf_text(&reason));
        buf_release(&reason);
    }
    ask_release(&action->ask);
    /* After a failure too, since that removes what was written. */
    return action_send(action, (struct errand_order){.kind = ERRAND_CHECK_DUMP});
}

enum action_state action_dump(struct action *action)
{
    enum action_state state;
    switch (action->step) {
    case STEP_BEGIN:
        if (!sessions_host()->has_runtime) {
            error_set(&action->error, "that needs a .NET process with diagnostics turned on");
            return ACTION_FAILED;
        }
        return action_send(action, (struct errand_order){.kind = ERRAND_PREPARE_DUMP,
                                                         .dump_type = action->trigger->dump_type,
                                                         .memory_room = action->memory_room});
    case STEP_PREPARING:
        state = action_await_errand(action);
        return state == ACTION_DONE ? ask_runtime(action) : state;
    case STEP_DUMPING:
        return await_runtime(action);
    default:
        /* The runtime's own words say more than the check's. */
        if (action->error.message[0])
            return errand_is_done(action->errand) ? ACTION_FAILED : ACTION_GOES_ON;
        return action_await_errand(action);
    }
}
