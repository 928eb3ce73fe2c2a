#include "cli/dump/copy.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/target/agent_load.h"
#include "lib/base/ascii.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/socket.h"
#include "lib/clr/layout.h"
#include "lib/proc/text.h"

#define WATCH_MS 2
#define WATCHES_PER_STAY 50
/* What the process can take between two looks, and until the copy's pages are free again. */
#define LEAST_RESERVE (UINT64_C(48) << 20)
#define RESERVED_SHARE 10
#define MOST_RESERVE (UINT64_C(1) << 30)
#define SPARE_TASKS 16
#define ENDED_THREAD_ID 0xbaadf00d

static uint64_t reserve_of(const struct container *group)
{
    return MIN(MAX(group->memory_limit_bytes / RESERVED_SHARE, LEAST_RESERVE), MOST_RESERVE);
}

static bool check_room(struct container *group, uint64_t needed, const char *whose,
                       struct error *error)
{
    uint64_t room = container_memory_room(group);
    needed += reserve_of(group);
    if (room == CONTAINER_UNKNOWN)
        return error_set(error, "what is left under %s memory limit cannot be read", whose);
    return needed <= room ||
           error_set(error, "a copy may take %s, and %s are left under %s memory limit",
                     bytes_text(needed).text, bytes_text(room).text, whose);
}

/* At worst the process writes every page anew. The command needs more, for what it finds. */
static bool check_limits(struct dump_copy *copy, struct error *error)
{
    struct container_reading reading;
    SCOPED(buf) text = {0};
    container_read(&copy->groups[0], CONTAINER_PROCESS, &reading);
    uint64_t size = reading.anonymous_bytes;
    if (size == CONTAINER_UNKNOWN)
        return error_set(error, "its size cannot be read");
    if (*file_text("/proc/sys/vm/overcommit_memory", &text) == '2')
        return error_set(error, "with vm.overcommit_memory=2 a copy may use up what it can commit");
    if (container_thread_room(&copy->groups[0]) < SPARE_TASKS)
        return error_set(error, "it is too near its pids.max for a copy");
    return check_room(&copy->groups[0], size, "its", error) &&
           check_room(&copy->groups[1], size + size / 2, "this command's", error);
}

static bool may_stay(struct dump_copy *copy, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(copy->groups); i++) {
        uint64_t room = container_memory_room(&copy->groups[i]);
        if (room < reserve_of(&copy->groups[i]))
            return error_set(error, COPY_GIVEN_UP ", with %s left under the memory limit",
                             bytes_text(room).text);
    }
    return clock_now() < copy->deadline ||
           error_set(error, COPY_GIVEN_UP ", since it took longer than --timeout");
}

static void *watch(void *context)
{
    struct dump_copy *copy = context;
    for (unsigned turn = 0; !copy->is_closing; turn++) {
        if (!may_stay(copy, &copy->given_up)) {
            shutdown(copy->memory.socket, SHUT_RDWR);
            pid_t reader = copy->memory.reader->pid;
            if (reader != 0)
                kill(reader, SIGKILL);
            break;
        }
        if (turn % WATCHES_PER_STAY == 0) {
            container_refresh(&copy->groups[0]);
            copy_memory_tell(&copy->memory, COPY_STAY);
        }
        poll(NULL, 0, WATCH_MS);
    }
    return NULL;
}

struct meeting {
    struct dump_copy *copy;
    const struct target *target;
    char path[TARGET_PATH_SIZE];
    int listener;
    bool has_met;
};

/* As the process's user, so that it may connect, and cannot lead root to write elsewhere. */
static void set_listening(struct meeting *meeting, bool listens)
{
    int own = setfsuid(meeting->target->uid);
    if (listens) {
        meeting->listener = socket_listen(meeting->path);
    } else if (meeting->listener >= 0) {
        unlink(meeting->path);
        meeting->listener = file_close(meeting->listener);
    }
    setfsuid((uid_t)own);
}

/* While the runtime has yet to answer on `reply`, since the process waits for the first reads. */
static void meet(void *context, int reply)
{
    struct meeting *meeting = context;
    struct pollfd fds[] = {{.fd = meeting->listener, .events = POLLIN},
                           {.fd = reply, .events = POLLIN}};
    poll(fds, COUNT_OF(fds), AGENT_LOAD_TIMEOUT_MS);
    int fd = fds[0].revents ? accept4(meeting->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    set_listening(meeting, false);
    if (fd >= 0 && socket_peer(fd) == meeting->target->pid)
        meeting->has_met = copy_memory_init(&meeting->copy->memory, fd);
    else
        file_close(fd);
}

static bool make(struct dump_copy *copy, struct runtime *runtime, struct error *error)
{
    struct meeting meeting = {.copy = copy, .target = &runtime->target};
    SCOPED(buf) theirs = {0};
    target_tmpdir(meeting.target, &theirs);
    buf_printf(&theirs, "/" COPY_PROCESS_NAME "-%" PRIx32, (uint32_t)clock_now());
    target_path(meeting.target, buf_text(&theirs), meeting.path);
    set_listening(&meeting, true);
    if (meeting.listener < 0)
        return error_set_system(error, errno, "cannot listen at %s", meeting.path);
    bool ok =
        agent_load_to_copy(runtime, buf_text(&theirs), meet, &meeting, &copy->pause_ms, error);
    set_listening(&meeting, false);
    return ok && (meeting.has_met ||
                  error_set(error, "its copy ended at once, as a seccomp filter may have it"));
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
    return copy_memory_read(&((struct dump_copy *)context)->memory, address, to, size);
}

static struct dump_range view(void *context, uint64_t address)
{
    return copy_memory_view(&((struct dump_copy *)context)->memory, address);
}

static uint64_t forget(void *context, uint64_t start, uint64_t end)
{
    return copy_memory_forget(&((struct dump_copy *)context)->memory, start, end);
}

static void add_thread(void *context, uint32_t id)
{
    struct dump_copy *copy = context;
    if (id != 0 && id != ENDED_THREAD_ID)
        VEC_PUSH(&copy->target.threads, (struct dump_os_thread){.id = id});
}

static uint64_t capabilities_of(pid_t pid)
{
    SCOPED(buf) status = {0};
    SCOPED_MEMORY char *path = text_format("/proc/%d/status", pid);
    return strtoull(proc_text_field(file_text(path, &status), "CapPrm:"), NULL, 16);
}

/* As in a pod, where each container can reach into the other's processes. */
static bool is_peer(pid_t pid)
{
    SCOPED_MEMORY char *pids = text_format("/proc/%d/ns/pid", pid);
    SCOPED_MEMORY char *users = text_format("/proc/%d/ns/user", pid);
    return file_is_same(pids, "/proc/self/ns/pid") && file_is_same(users, "/proc/self/ns/user") &&
           (capabilities_of(getpid()) & ~capabilities_of(pid)) == 0;
}

/* The DAC is code. The process's own is loaded only where that gives the process no new rights. */
static void trust_dac(struct dump_copy *copy, const struct target *target)
{
    const char *runtime = copy->target.runtime_path;
    SCOPED_MEMORY char *dac =
        text_format("%.*slibmscordaccore.so", (int)(file_base_name(runtime) - runtime), runtime);
    char theirs[TARGET_PATH_SIZE];
    target_path(target, dac, theirs);
    if (target->uid == geteuid() && access(theirs, R_OK) == 0 && is_peer(target->pid))
        copy->dac = strdup(theirs);
}

static bool find_runtime(struct dump_copy *copy, struct error *error)
{
    VEC_FOREACH (region, &copy->memory.regions) {
        struct clr_exports exports;
        const char *path = region->entry.name;
        bool is_program = region->entry.offset == 0 && *path == '/' && !strstr(path, ".so") &&
                          !strstr(path, ".dll") && !region->entry.shared;
        if (has_prefix(file_base_name(path), "libcoreclr.so") ||
            (is_program && clr_exports_find(&exports, &copy->target.memory, region->start) &&
             exports.identity)) {
            copy->target.runtime = region->start;
            copy->target.runtime_path = path;
            return true;
        }
    }
    return error_set(error, "its runtime was not found in its memory");
}

bool dump_copy_open(struct dump_copy *copy, struct runtime *runtime, uint32_t timeout_s,
                    struct error *error)
{
    *copy = (struct dump_copy){.target = {.memory = {.read = read_memory, .context = copy},
                                          .view = view,
                                          .forget = forget,
                                          .add_thread = add_thread,
                                          .has_all_memory = true},
                               .deadline = clock_now() + timeout_s * NS_PER_S};
    struct utsname system;
    copy->target.memory.is_arm64 = uname(&system) == 0 && strcmp(system.machine, "aarch64") == 0;
    if (runtime->target.pid == 0)
        return error_set(error, "it is in a PID namespace that this command cannot see into");
    container_init(&copy->groups[0], runtime->target.pid, getenv(CONTAINER_STAND_IN_VARIABLE));
    container_init(&copy->groups[1], 0, getenv(CONTAINER_STAND_IN_VARIABLE));
    if (!check_limits(copy, error) || !make(copy, runtime, error))
        return false;
    copy->unix_ms = clock_read(CLOCK_REALTIME) / NS_PER_MS;
    int code = pthread_create(&copy->watcher, NULL, watch, copy);
    copy->is_watched = code == 0;
    if (code != 0)
        return error_set_system(error, code, "cannot start a thread");
    if (!find_runtime(copy, error))
        return false;
    trust_dac(copy, &runtime->target);
    return true;
}

bool dump_copy_close(struct dump_copy *copy, bool ok, struct error *error)
{
    copy->is_closing = true;
    if (copy->is_watched)
        pthread_join(copy->watcher, NULL);
    if (!ok && copy->given_up.message[0]) {
        *error = copy->given_up;
        error->code = ECANCELED;
    } else if (copy->is_watched && copy->memory.reader->is_lost) {
        ok = error_set(error, "its copy was lost: that or the process has ended");
    }
    copy_memory_release(&copy->memory);
    for (size_t i = 0; i < COUNT_OF(copy->groups); i++)
        container_release(&copy->groups[i]);
    VEC_RELEASE(&copy->target.threads);
    free(copy->dac);
    return ok;
}
