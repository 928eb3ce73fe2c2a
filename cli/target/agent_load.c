#include "cli/target/agent_load.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/installation.h"
#include "lib/base/attach_request.h"
#include "lib/proc/maps.h"

#define LIBRARY "libselftrace.so"

/* The runtime's own results. */
#define RUNTIME_SUSPENDED UINT32_C(0x8013135b)
#define RUNTIME_STARTING UINT32_C(0x80131371)
#define RUNTIME_NOT_WAITING UINT32_C(0x80070057) /* for a profiler at its start */
#define PROFILER_ALREADY_ACTIVE UINT32_C(0x8013136a)
#define LIBRARY_NOT_FOUND UINT32_C(0x8007007e)

enum {
    ATTACH_PROFILER = 0x0103,
    STARTUP_PROFILER = 0x0203,
    SESSION_WAIT_MS = 5000,
};

/* `copy_socket` is NULL to ask for the agent. */
static void write_load(struct buf *out, const char *library, bool at_start, const char *copy_socket)
{
    struct attach_request request = {at_start ? SESSION_WAIT_MS : 0, ATTACH_REQUEST_MARK};
    size_t data_size = copy_socket ? strlen(copy_socket) : 0;
    if (copy_socket)
        memcpy(request.mark, ATTACH_COPY_MARK, sizeof request.mark);
    ipc_begin(out, at_start ? STARTUP_PROFILER : ATTACH_PROFILER);
    if (!at_start)
        buf_put_u32(out, AGENT_LOAD_TIMEOUT_MS);
    buf_put(out, &request, sizeof request);
    ipc_put_string(out, library);
    if (!at_start)
        buf_put_u32(out, (uint32_t)data_size);
    buf_put(out, copy_socket, data_size);
    ipc_finish(out);
}

static bool explain(uint32_t result, const char *library, struct error *error)
{
    bool too_early = result == RUNTIME_SUSPENDED || result == RUNTIME_STARTING;
    if (too_early)
        error_set(error, "its runtime has not started yet");
    else if (result == PROFILER_ALREADY_ACTIVE)
        error_set(error, "another profiler, such as an APM's, holds the runtime's one slot");
    else if (result == LIBRARY_NOT_FOUND)
        error_set(error, "it cannot load %s, which may need a newer libc", library);
    else if ((result & ~ATTACH_ERRNO_MASK) == ATTACH_FAILED)
        error_set(error, "%s", attach_failure_text((int)(result & ATTACH_ERRNO_MASK)));
    else
        error_set(error, "its runtime refused the library with 0x%08x", result);
    error->code = too_early ? EINPROGRESS : ENOTSUP;
    return false;
}

static bool ask(struct runtime *runtime, const char *library, bool at_start, struct error *error)
{
    SCOPED(buf) message = {0};
    struct runtime_reply reply;
    write_load(&message, library, at_start, NULL);
    bool loaded = runtime_ask(runtime, &message, AGENT_LOAD_TIMEOUT_MS, &reply, NULL, error);
    buf_release(&reply.payload);
    if (at_start && reply.refusal == RUNTIME_NOT_WAITING)
        return explain(RUNTIME_STARTING, library, error);
    return loaded || reply.refusal == ATTACH_DONE ||
           (reply.refusal != 0 && explain(reply.refusal, library, error));
}

static bool uses_musl(pid_t pid)
{
    SCOPED(buf) loader = {0};
    struct error unread;
    return maps_find(pid, "/ld-musl-", &loader, &unread) && loader.size > 0;
}

/* A process has room for one agent, so the library that it has already is the one to ask. */
static bool find_loaded(pid_t pid, struct buf *library)
{
    struct error unread;
    maps_find(pid, "/" LIBRARY, library, &unread);
    const char *path = buf_text(library), *name = strstr(path, "/" LIBRARY);
    if (name)
        library->size = (size_t)(name - path) + strcspn(name, " ");
    return name != NULL;
}

/* musl would bind a library of glibc's to its own functions, and crash in it. */
static bool check_libc(pid_t pid, struct error *error)
{
    bool on_musl = uses_musl(pid);
    return on_musl == uses_musl(0) ||
           error_set(error, "it runs on %s; use the build of selftrace for that",
                     on_musl ? "musl" : "glibc");
}

static bool check_profilers_allowed(const struct target *target, struct error *error)
{
    static const char name[] = "DOTNET_EnableDiagnostics_Profiler";
    SCOPED(buf) value = {0};
    bool off = target_variable(target, name, &value) && strcmp(buf_text(&value), "0") == 0;
    return !off || error_set(error, "it has %s=0", name);
}

bool agent_may_load(const struct target *target, struct error *error)
{
    return check_profilers_allowed(target, error) && check_libc(target->pid, error);
}

static bool may_use(const struct target *target, const struct stat *status, mode_t others)
{
    return target->uid == 0 || status->st_uid == target->uid || (status->st_mode & others);
}

/* Whether the same path leads the process to the same file. */
static bool can_read(const struct target *target, const char *library)
{
    char path[TARGET_PATH_SIZE];
    struct stat own, seen;
    target_path(target, library, path);
    if (stat(library, &own) != 0 || stat(path, &seen) != 0 || own.st_dev != seen.st_dev ||
        own.st_ino != seen.st_ino || !may_use(target, &seen, S_IROTH))
        return false;
    const char *root = path + strlen(path) - strlen(library);
    for (char *slash; (slash = strrchr(path, '/')) > root;) {
        *slash = 0;
        if (stat(path, &seen) != 0 || !may_use(target, &seen, S_IXOTH))
            return false;
    }
    return true;
}

static bool place_own(const struct target *target, struct library_copy *copy, struct buf *library,
                      struct error *error)
{
    struct stat status;
    if (!installation_library_path(LIBRARY, library, error))
        return false;
    if (stat(buf_text(library), &status) != 0)
        return error_set_system(error, errno, "cannot read %s, which belongs with the command",
                                buf_text(library));
    if (can_read(target, buf_text(library)))
        return true;
    library->size -= strlen("/" LIBRARY);
    if (!library_copy_init(copy, buf_text(library), target, error))
        return false;
    buf_clear(library);
    buf_printf(library, "%s/" LIBRARY, buf_text(&copy->folder));
    return true;
}

/* Appends a path by which the process can load the library. */
static bool place(const struct target *target, struct library_copy *copy, struct buf *library,
                  struct error *error)
{
    if (target->pid == 0)
        return error_set(error, "it is in a PID namespace that this command cannot see into");
    if (!target->socket[0])
        return error_set(error, "it has no diagnostics socket in its TMPDIR for the agent to use");
    return check_profilers_allowed(target, error) &&
           (find_loaded(target->pid, library) ||
            (check_libc(target->pid, error) && place_own(target, copy, library, error)));
}

static bool load(struct runtime *runtime, struct library_copy *copy, bool at_start,
                 struct error *error)
{
    SCOPED(buf) library = {0};
    bool placed = place(&runtime->target, copy, &library, error);
    if (!placed)
        error->code = ENOTSUP;
    return placed && ask(runtime, buf_text(&library), at_start, error);
}

bool agent_load(struct runtime *runtime, struct error *error)
{
    struct library_copy copy = {0};
    bool loaded = load(runtime, &copy, false, error);
    library_copy_release(&copy);
    return loaded;
}

bool agent_load_at_start(struct runtime *runtime, struct library_copy *copy, struct error *error)
{
    return load(runtime, copy, true, error);
}

static bool explain_copy(uint32_t result, const char *library, struct error *error)
{
    int code = (int)(result & ATTACH_ERRNO_MASK);
    if (result == ATTACH_DONE)
        return error_set(error, "it has loaded an older selftrace, which makes no copy");
    if ((result & ~ATTACH_ERRNO_MASK) != ATTACH_FAILED)
        return explain(result, library, error);
    return code == EBUSY ? error_set(error, "its runtime was collecting all the time")
                         : error_set_system(error, code, "it cannot fork a copy");
}

bool agent_load_to_copy(struct runtime *runtime, const char *socket_path,
                        void (*meanwhile)(void *context, int reply), void *context,
                        uint32_t *pause_ms, struct error *error)
{
    SCOPED(library_copy) copy = {0};
    SCOPED(buf) library = {0}, message = {0};
    if (!place(&runtime->target, &copy, &library, error))
        return false;
    write_load(&message, buf_text(&library), false, socket_path);
    int socket = runtime_send(runtime, &message, error);
    if (socket >= 0)
        meanwhile(context, socket);
    struct runtime_reply reply;
    runtime_receive(runtime, socket, AGENT_LOAD_TIMEOUT_MS, &reply, NULL, error);
    buf_release(&reply.payload);
    *pause_ms = reply.refusal & ATTACH_ERRNO_MASK;
    return (reply.refusal & ~ATTACH_ERRNO_MASK) == ATTACH_COPIED ||
           (reply.refusal != 0 && explain_copy(reply.refusal, buf_text(&library), error));
}

bool agent_ensure(const struct target *target, struct error *error)
{
    enum {
        PAUSE_MS = 50
    };
    struct runtime runtime;
    bool has_runtime = runtime_init(&runtime, target, error);
    bool loaded = has_runtime && agent_load(&runtime, error);
    for (int waited = 0;
         has_runtime && !loaded && error->code == EINPROGRESS && waited < RUNTIME_TIMEOUT_MS;
         waited += PAUSE_MS) {
        poll(NULL, 0, PAUSE_MS);
        loaded = agent_load(&runtime, error);
    }
    runtime_release(&runtime);
    if (has_runtime && !loaded && (error->code == ENOTSUP || error->code == EINPROGRESS))
        error_prefix(error, "cannot load the agent into process %d", target->pid);
    return loaded;
}
