#include "agent/runtime/ask.h"

#include "agent/runtime/port.h"

bool ask_start(struct ask *ask, const struct buf *message, struct error *error)
{
    if (!port_has_met_runtime())
        return error_set(error, "no .NET runtime with diagnostics runs in this process");
    ask->stream = stream_new_command(message, error);
    if (ask->stream)
        port_add(ask->stream);
    return ask->stream != NULL;
}

enum ipc_answer ask_poll(const struct ask *ask, struct ipc_reply *reply, struct error *error)
{
    const struct stream *stream = ask->stream;
    if (stream->state != STREAM_CLOSED)
        return IPC_INCOMPLETE;
    enum ipc_answer answer = ipc_read_reply(stream->queue.data, stream->queue.size, reply);
    if (answer == IPC_ACCEPTED || answer == IPC_REFUSED)
        return answer;
    if (stream->failure.message[0])
        *error = stream->failure;
    else
        error_set(error, "the runtime did not answer");
    return IPC_MALFORMED;
}

void ask_release(struct ask *ask)
{
    if (ask->stream)
        port_abandon(ask->stream);
    ask->stream = NULL;
}
