#include "cli/target/target.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "config/words.h"
#include "lib/base/copy_request.h"
#include "lib/base/file.h"
#include "lib/base/program_name.h"
#include "lib/base/socket.h"
#include "lib/ipc/socket_name.h"
#include "lib/proc/maps.h"
#include "lib/proc/text.h"

enum {
    PROC_FILE_LIMIT = 64 << 20,
    LEADING_WORDS = 64,   /* among which `dotnet` is given its assembly */
    START_TIME_FIELD = 22 /* of /proc/PID/stat, counted from 1 */
};

static bool read_proc(pid_t pid, const char *file, struct buf *out)
{
    char path[64];
    struct error error;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    buf_clear(out);
    bool found = file_read(path, PROC_FILE_LIMIT, out, &error);
    buf_text(out);
    return found;
}

/* Steps through the NUL-separated words of a file of /proc; `word` starts as NULL. */
static const char *next_word(const struct buf *words, const char *word)
{
    const char *next = word ? word + strlen(word) + 1 : (const char *)words->data;
    return next && next < (const char *)words->data + words->size ? next : NULL;
}

bool target_command_line(const struct target *target, struct buf *out)
{
    SCOPED(buf) words = {0};
    bool found = read_proc(target->pid, "cmdline", &words);
    for (const char *word = NULL; found && (word = next_word(&words, word));)
        buf_printf(out, "%s%s", word == (char *)words.data ? "" : " ", word);
    return found;
}

bool target_variable(const struct target *target, const char *name, struct buf *value)
{
    SCOPED(buf) words = {0};
    size_t length = strlen(name);
    const char *word = NULL;
    if (read_proc(target->pid, "environ", &words)) {
        do
            word = next_word(&words, word);
        while (word && (strncmp(word, name, length) != 0 || word[length] != '='));
    }
    if (word)
        buf_put_text(value, word + length + 1);
    return word != NULL;
}

void target_tmpdir(const struct target *target, struct buf *path)
{
    buf_clear(path);
    if (!target_variable(target, "TMPDIR", path) || path->size == 0)
        buf_put_text(path, "/tmp");
}

void target_path(const struct target *target, const char *path, char out[TARGET_PATH_SIZE])
{
    if (target->pid == 0)
        snprintf(out, TARGET_PATH_SIZE, "%s", path);
    else
        snprintf(out, TARGET_PATH_SIZE, "/proc/%d/%s%s", target->pid,
                 path[0] == '/' ? "root" : "cwd/", path);
}

static void take_status(struct target *target, struct buf *status)
{
    char *rest;
    strtoul(proc_text_field(buf_text(status), "Uid:"), &rest, 10);
    target->uid = (uid_t)strtoul(rest, NULL, 10);
    target->stopped = to_lower(*proc_text_field(buf_text(status), "State:")) == 't';
    target->filtered = *proc_text_field(buf_text(status), "Seccomp:") == '2';
    target->inner_pid = target->pid;
    /* One for each namespace, the innermost last. */
    for (const char *at = proc_text_field(buf_text(status), "NSpid:"); is_digit(*at);
         at = rest + (*rest == '\t'))
        target->inner_pid = (pid_t)strtol(at, &rest, 10);
}

static void find_names(struct target *target, struct buf *words)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", target->pid);
    if (readlink(link, path, sizeof path - 1) > 0)
        program_path_trim(path);
    snprintf(target->name, sizeof target->name, "%s", file_base_name(path));
    memcpy(target->program, target->name, sizeof target->program);
    if (strcmp(target->name, "dotnet") != 0 || !read_proc(target->pid, "cmdline", words))
        return;
    char *first[LEADING_WORDS];
    int count = 0;
    for (const char *word = NULL; count < LEADING_WORDS && (word = next_word(words, word));)
        first[count++] = (char *)word;
    const char *assembly = program_entry_assembly(count, first);
    if (assembly) {
        const char *name = file_base_name(assembly);
        snprintf(target->program, sizeof target->program, "%.*s",
                 (int)program_assembly_length(name), name);
    }
}

static uint64_t start_time(pid_t pid, struct buf *stat)
{
    const char *text = read_proc(pid, "stat", stat) ? buf_text(stat) : "";
    return strtoull(proc_text_stat_field(text, START_TIME_FIELD), NULL, 10);
}

static bool is_listening(const struct target *target)
{
    SCOPED_FD fd = socket_connect(target->socket);
    return fd >= 0 && socket_peer(fd) == target->pid;
}

/*
 * The runtime puts its start time in the name, or 0 without /proc, so a stale socket never fits.
 * A name that was cut can be anyone's.
 */
static void find_socket(struct target *target, struct buf *path)
{
    const uint64_t keys[] = {start_time(target->pid, path), 0};
    target_tmpdir(target, path);
    size_t folder_size = path->size, room = ipc_socket_name_room(buf_text(path));
    target->tmpdir_is_long = folder_size > IPC_LONGEST_TMPDIR;
    for (size_t i = 0; room > 0 && i < COUNT_OF(keys); i++) {
        char name[64];
        size_t size = (size_t)snprintf(name, sizeof name, IPC_SOCKET_PREFIX "%d-%" PRIu64 "-socket",
                                       target->inner_pid, keys[i]);
        path->size = folder_size;
        buf_printf(path, "/%.*s", (int)room, name);
        target_path(target, buf_text(path), target->socket);
        if (size <= room ? access(target->socket, F_OK) == 0
                         : target->dotnet && is_listening(target))
            return;
    }
    target->socket[0] = 0;
}

const char *target_why_no_socket(const struct target *target)
{
    if (target->tmpdir_is_long)
        return "its TMPDIR is too long for a socket's name; " IPC_TMPDIR_FIX;
    if (target->filtered)
        return "DOTNET_EnableDiagnostics is 0, its TMPDIR cannot be written or has been cleaned, "
               "or its seccomp filter refuses Unix sockets, as RestrictAddressFamilies does";
    return "DOTNET_EnableDiagnostics is 0, or its TMPDIR cannot be written or has been cleaned";
}

static bool refuse_stranger(const struct target *target, struct error *error)
{
    if (target->uid != geteuid())
        return error_set(error,
                         "process %d belongs to user %u, and this is user %u; run as that user",
                         target->pid, target->uid, geteuid());
    return error_set(error,
                     "process %d may not be looked at: it has other groups or capabilities, or "
                     "has made itself undumpable; try --diagnostic-port SOCKET,connect",
                     target->pid);
}

static bool find_libraries(struct target *target, struct error *error)
{
    struct lines maps;
    maps_open(&maps, target->pid);
    for (struct maps_entry entry; maps_next(&maps, &entry);) {
        target->dotnet |= strstr(entry.name, "/libcoreclr.so") != NULL;
        target->preloaded |= strstr(entry.name, "/libselftrace-agent.so") != NULL;
    }
    return lines_close(&maps, error);
}

static bool inspect(struct target *target, pid_t pid, struct buf *file, struct error *error)
{
    *target = (struct target){.pid = pid};
    if (!read_proc(pid, "status", file)) {
        if (kill(pid, 0) != 0 && errno == ESRCH)
            return error_set(error, "there is no process %d; `selftrace ps` lists those there are",
                             pid);
        return error_set(
            error, "process %d is hidden: it is another user's, or /proc is not mounted", pid);
    }
    take_status(target, file);
    long group = strtol(proc_text_field(buf_text(file), "Tgid:"), NULL, 10);
    if (group != pid)
        return error_set(error, "%d is a thread; its process is %ld", pid, group);
    if (*proc_text_field(buf_text(file), "State:") == 'Z' &&
        strtol(proc_text_field(buf_text(file), "Threads:"), NULL, 10) <= 1)
        return error_set(error, "process %d has ended", pid);
    if (!find_libraries(target, error))
        return error->code == EACCES || error->code == EPERM
                   ? refuse_stranger(target, error)
                   : error_set(error, "process %d has ended", pid);
    find_names(target, file);
    find_socket(target, file);
    target->dotnet |= target->socket[0] != 0;
    return true;
}

static bool check_running(const struct target *target, struct error *error)
{
    return !target->stopped ||
           error_set(error,
                     "process %d is stopped, by a signal or a debugger; `kill -CONT %d` "
                     "lets it go on",
                     target->pid, target->pid);
}

bool target_from_pid(struct target *target, pid_t pid, struct error *error)
{
    SCOPED(buf) file = {0};
    return inspect(target, pid, &file, error) && check_running(target, error);
}

static bool is_copy(pid_t pid, struct buf *name)
{
    return read_proc(pid, "comm", name) && strcmp(buf_text(name), COPY_PROCESS_NAME "\n") == 0;
}

bool targets_find(target_list *found, struct error *error)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return error_set_system(error, errno, "cannot list the processes in /proc");
    SCOPED(buf) file = {0};
    for (const struct dirent *entry; (entry = readdir(proc));) {
        struct target target;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != getpid() && inspect(&target, pid, &file, error) &&
            !is_copy(pid, &file) && (target.dotnet || target.preloaded))
            VEC_PUSH(found, target);
    }
    closedir(proc);
    return true;
}

static bool target_from_name(struct target *target, const char *name, struct error *error)
{
    SCOPED_MEMORY target_list all = {0};
    SCOPED(buf) matches = {0};
    size_t count = 0;
    bool found = targets_find(&all, error);
    VEC_FOREACH (candidate, &all) {
        if (program_is_named(candidate->program, name) || program_is_named(candidate->name, name)) {
            buf_printf(&matches, "%s%d (%s)", count++ ? ", " : "", candidate->pid,
                       candidate->program);
            *target = *candidate;
        }
    }
    if (found && count == 0)
        found = error_set(error,
                          "no .NET or preloaded process of this user is named '%.80s'; "
                          "`selftrace ps` lists them",
                          name);
    else if (found && count > 1)
        found = error_set(error, "%zu processes are named '%.80s'; choose one with -p: %s", count,
                          name, buf_text(&matches));
    return found && check_running(target, error);
}

size_t target_flag_count(const struct arguments *arguments)
{
    size_t count = 0;
    for (size_t i = 0; i < TARGET_OPTION_COUNT; i++)
        count += arguments->options[i].given;
    return count;
}

bool target_from_flags(struct target *target, const struct arguments *arguments,
                       struct error *error)
{
    const struct option_value *options = arguments->options;
    if (options[TARGET_OPTION_PID].given)
        return target_from_pid(target, (pid_t)options[TARGET_OPTION_PID].number, error);
    if (options[TARGET_OPTION_NAME].given)
        return target_from_name(target, options[TARGET_OPTION_NAME].text, error);
    return error_set(error, "name the process with -p PID or -n NAME");
}
