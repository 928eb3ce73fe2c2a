#include "cli/target/runtime.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "config/words.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/socket.h"

static const struct runtime unopened = {.listener = -1, .waiting = -1};

static uint64_t deadline_in(int timeout_ms)
{
    return timeout_ms < 0 ? UINT64_MAX : clock_now() + (uint64_t)timeout_ms * NS_PER_MS;
}

/* For a socket call that has just failed. */
static bool explain(const struct runtime *runtime, struct error *error)
{
    int code = errno;
    const char *cause = error_text(code);
    if (code == ETIMEDOUT || code == EAGAIN)
        cause = "it does not answer: it is frozen, or busy with another tool's command";
    else if (code == ECONNREFUSED)
        cause = "nothing listens on its socket, which is stale";
    else if (code == ECONNRESET || code == EPIPE)
        cause = "it closed the connection, and has probably ended";
    else if (code == EACCES)
        cause = "its socket is another user's; run as that user";
    else if (code == EPROTO)
        cause = "what answers there is not a .NET runtime";
    if (runtime->target.pid)
        error_set(error, "cannot reach the runtime of process %d: %s", runtime->target.pid, cause);
    else
        error_set(error, "cannot reach the runtime at %s: %s",
                  runtime->port_path ? runtime->port_path : runtime->target.socket, cause);
    error->code = code;
    return false;
}

/* The peer may be in a namespace that this command cannot see into. */
static void identify(struct runtime *runtime, int socket)
{
    struct error unseen;
    if (!target_from_pid(&runtime->target, socket_peer(socket), &unseen))
        runtime->target = (struct target){.name = "dotnet", .program = "dotnet"};
    runtime->target.dotnet = true;
}

bool runtime_init(struct runtime *runtime, const struct target *target, struct error *error)
{
    *runtime = unopened;
    runtime->target = *target;
    if (!target->dotnet)
        return error_set(error, "process %d (%s) is not .NET, or has not started its runtime yet",
                         target->pid, target->name);
    return target->socket[0] ||
           error_set(error, "process %d (%s) has no diagnostics socket: %s", target->pid,
                     target->program, target_why_no_socket(target));
}

static bool is_stale_socket(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    SCOPED_FD socket = socket_connect(path);
    return socket < 0 && errno == ECONNREFUSED;
}

bool runtime_listen(struct runtime *runtime, const char *path, struct error *error)
{
    *runtime = unopened;
    if (is_stale_socket(path))
        unlink(path);
    runtime->listener = socket_listen(path);
    if (runtime->listener < 0)
        return error_set_system(error, errno, "cannot open the diagnostic port %s", path);
    runtime->port_path = strdup(path);
    return true;
}

/* A child that inherits the variable connects too, and would wait for ever. */
static void turn_away(int socket)
{
    SCOPED(buf) message = {0};
    ipc_write_resume(&message);
    socket_send(socket, message.data, message.size, 0);
    close(socket);
}

/* The next connection of the first runtime that ever came, or -1 and errno. */
static int accept_runtime(struct runtime *runtime, uint64_t deadline)
{
    while (socket_await(runtime->listener, POLLIN, deadline)) {
        uint8_t greeting[IPC_GREETING_SIZE];
        int socket = accept4(runtime->listener, NULL, NULL, SOCK_CLOEXEC);
        if (socket < 0)
            break;
        if (!socket_receive(socket, greeting, sizeof greeting, deadline_in(RUNTIME_TIMEOUT_MS)) ||
            !ipc_is_greeting(greeting)) {
            close(socket);
        } else if (runtime->target.dotnet &&
                   memcmp(greeting, runtime->greeting, sizeof greeting) != 0) {
            turn_away(socket);
        } else {
            memcpy(runtime->greeting, greeting, sizeof greeting);
            return socket;
        }
    }
    return -1;
}

static bool await_first(struct runtime *runtime, struct error *error)
{
    runtime->waiting = accept_runtime(runtime, UINT64_MAX);
    if (runtime->waiting < 0)
        return error_set_system(error, errno, "no runtime connected to %s", runtime->port_path);
    identify(runtime, runtime->waiting);
    runtime->suspended = true;
    return true;
}

void runtime_tend_port(struct runtime *runtime)
{
    int socket = accept_runtime(runtime, 0);
    if (socket < 0)
        return;
    file_close(runtime->waiting);
    runtime->waiting = socket;
}

static bool connect_to_port(struct runtime *runtime, const char *path, struct error *error)
{
    snprintf(runtime->target.socket, sizeof runtime->target.socket, "%s", path);
    runtime->waiting = socket_connect(path);
    if (runtime->waiting < 0)
        return explain(runtime, error);
    identify(runtime, runtime->waiting);
    snprintf(runtime->target.socket, sizeof runtime->target.socket, "%s", path);
    /* The runtime serves one connection at a time, and would wait on this one. */
    runtime->waiting = file_close(runtime->waiting);
    runtime->suspended = true;
    return true;
}

static bool open_port(struct runtime *runtime, const char *flag, struct error *error)
{
    static const char *const modes[] = {"listen", "connect", NULL};
    char path[TARGET_PATH_SIZE];
    size_t length = strcspn(flag, ","), mode = 0;
    snprintf(path, sizeof path, "%.*s", (int)length, flag);
    if (flag[length] &&
        !word_choose(span_of(flag + length + 1), modes, "mode of --diagnostic-port", &mode, error))
        return false;
    if (mode == 1)
        return connect_to_port(runtime, path, error);
    char resolved[PATH_MAX];
    if (!runtime_listen(runtime, path, error))
        return false;
    command_say("waiting for a program started with DOTNET_DiagnosticPorts=%s",
                realpath(path, resolved) ? resolved : path);
    return await_first(runtime, error);
}

bool runtime_from_flags(struct runtime *runtime, const struct arguments *arguments,
                        struct error *error)
{
    *runtime = unopened;
    const struct option_value *port = &arguments->options[TARGET_OPTION_PORT];
    if (port->given)
        return open_port(runtime, port->text, error);
    struct target target;
    return target_from_flags(&target, arguments, error) && runtime_init(runtime, &target, error);
}

void runtime_release(struct runtime *runtime)
{
    runtime->waiting = file_close(runtime->waiting);
    runtime->listener = file_close(runtime->listener);
    if (runtime->port_path)
        unlink(runtime->port_path);
    free(runtime->port_path);
    runtime->port_path = NULL;
}

int runtime_send(struct runtime *runtime, const struct buf *message, struct error *error)
{
    uint64_t deadline = deadline_in(RUNTIME_TIMEOUT_MS);
    int socket = runtime->waiting;
    runtime->waiting = -1;
    if (socket < 0)
        socket = runtime->listener >= 0 ? accept_runtime(runtime, deadline)
                                        : socket_connect(runtime->target.socket);
    if (socket < 0 || !socket_send(socket, message->data, message->size, deadline)) {
        explain(runtime, error);
        socket = file_close(socket);
    }
    return socket;
}

/* Takes no byte beyond the reply, since a stream may follow it. Sets errno where it fails. */
static enum ipc_answer receive_reply(int socket, uint64_t deadline, struct buf *bytes,
                                     struct ipc_reply *reply)
{
    enum ipc_answer answer = IPC_INCOMPLETE;
    for (size_t size = IPC_HEADER_SIZE; answer == IPC_INCOMPLETE; size = reply->size) {
        buf_reserve(bytes, size - bytes->size);
        if (!socket_receive(socket, bytes->data + bytes->size, size - bytes->size, deadline))
            return IPC_INCOMPLETE;
        bytes->size = size;
        answer = ipc_read_reply(bytes->data, bytes->size, reply);
    }
    errno = EPROTO;
    return answer;
}

bool runtime_ask(struct runtime *runtime, const struct buf *message, int timeout_ms,
                 struct runtime_reply *reply, int *connection, struct error *error)
{
    return runtime_receive(runtime, runtime_send(runtime, message, error), timeout_ms, reply,
                           connection, error);
}

bool runtime_receive(struct runtime *runtime, int socket, int timeout_ms,
                     struct runtime_reply *reply, int *connection, struct error *error)
{
    *reply = (struct runtime_reply){0};
    if (socket < 0)
        return false;
    struct ipc_reply read;
    enum ipc_answer answer = receive_reply(socket, deadline_in(timeout_ms), &reply->payload, &read);
    if (answer == IPC_REFUSED) {
        reply->refusal = read.code;
        error_set(error, "the runtime of %s refused the command with 0x%08x%s",
                  runtime->target.program, read.code,
                  read.code == IPC_UNKNOWN_COMMAND ? ": it is too old for it" : "");
    } else if (answer != IPC_ACCEPTED) {
        explain(runtime, error);
    }
    buf_consume(&reply->payload, MIN(reply->payload.size, IPC_HEADER_SIZE));
    if (answer == IPC_ACCEPTED && connection)
        *connection = socket;
    else
        close(socket);
    return answer == IPC_ACCEPTED;
}

bool runtime_version(struct runtime *runtime, int timeout_ms, struct buf *version,
                     struct error *error)
{
    SCOPED(buf) message = {0}, text = {0};
    struct runtime_reply reply;
    ipc_write_process_info(&message);
    bool known =
        runtime_ask(runtime, &message, timeout_ms, &reply, NULL, error) &&
        (ipc_read_runtime_version(cursor_over(reply.payload.data, reply.payload.size), &text) ||
         error_set(error, "the runtime's answer has no version in it"));
    const char *whole = buf_text(&text);
    buf_put(version, whole, strcspn(whole, "+ "));
    buf_release(&reply.payload);
    return known;
}

bool runtime_major(struct runtime *runtime, uint32_t *major, struct error *error)
{
    SCOPED(buf) version = {0};
    bool known = runtime_version(runtime, RUNTIME_TIMEOUT_MS, &version, error);
    *major = (uint32_t)strtoul(buf_text(&version), NULL, 10);
    return known || error->code == 0;
}

bool runtime_resume(struct runtime *runtime, struct error *error)
{
    if (!runtime->suspended)
        return true;
    SCOPED(buf) message = {0};
    struct runtime_reply reply;
    ipc_write_resume(&message);
    runtime->suspended = !runtime_ask(runtime, &message, RUNTIME_TIMEOUT_MS, &reply, NULL, error);
    buf_release(&reply.payload);
    return !runtime->suspended;
}
