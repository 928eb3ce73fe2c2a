#include "cli/collect/probe.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/command.h"
#include "config/words.h"
#include "lib/base/file.h"
#include "lib/ipc/message.h"

#define SOCKET_PREFIX "dotnet-diagnostic-"
enum {
    FIRST_SUPPORTED_MAJOR = 10,
    START_TIME_FIELD = 22, /* of /proc/PID/stat, in which the name is the second */
    ANSWER_SECONDS = 2,
};

enum support {
    SUPPORTED,
    UNSUPPORTED,
    UNKNOWN,
    SUPPORT_COUNT
};

struct process {
    long pid;
    enum support support;
    char name[32];
    char version[64];
};

typedef VEC(struct process) process_list;

/* A socket outlives a process that was killed, so its name has the time at which that started. */
static bool owns_socket(struct process *process, const char *socket_name)
{
    char text[96];
    struct buf stat = {0};
    struct error ignored;
    snprintf(text, sizeof text, "/proc/%ld/stat", process->pid);
    file_read(text, 4096, &stat, &ignored);
    const char *name = strchr(buf_text(&stat), '('), *field = strrchr(buf_text(&stat), ')');
    if (name && field)
        snprintf(process->name, sizeof process->name, "%.*s", (int)(field - name - 1), name + 1);
    for (int i = 2; i < START_TIME_FIELD && field; i++)
        field = strchr(field + 1, ' ');
    snprintf(text, sizeof text, SOCKET_PREFIX "%ld-%llu-socket", process->pid,
             field ? strtoull(field, NULL, 10) : 0);
    buf_release(&stat);
    return field && strcmp(text, socket_name) == 0;
}

static enum ipc_answer ask_version(const struct sockaddr_un *address, struct buf *version)
{
    const struct timeval patience = {.tv_sec = ANSWER_SECONDS};
    enum ipc_answer answer = IPC_INCOMPLETE;
    struct buf bytes = {0};
    ipc_write_process_info(&bytes);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
        send(fd, bytes.data, bytes.size, MSG_NOSIGNAL) > 0 && buf_reserve(&bytes, UINT16_MAX)) {
        /* The runtime closes the connection after its reply. */
        ssize_t got = recv(fd, bytes.data, UINT16_MAX, MSG_WAITALL);
        struct ipc_reply reply;
        answer = ipc_read_reply(bytes.data, got > 0 ? (size_t)got : 0, &reply);
        if (answer == IPC_ACCEPTED && !ipc_read_runtime_version(reply.payload, version))
            answer = IPC_MALFORMED;
    }
    if (fd >= 0)
        close(fd);
    buf_release(&bytes);
    return answer;
}

static void probe_process(struct process *process, const char *folder, const char *socket_name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct buf version = {0};
    int size = snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, socket_name);
    enum ipc_answer answer =
        (size_t)size < sizeof address.sun_path ? ask_version(&address, &version) : IPC_INCOMPLETE;
    /* A runtime that is older than the question refuses it. */
    const char *text = answer == IPC_REFUSED ? "5 or older" : buf_text(&version);
    snprintf(process->version, sizeof process->version, "%.*s", (int)strcspn(text, "+"), text);
    process->support = answer != IPC_ACCEPTED && answer != IPC_REFUSED   ? UNKNOWN
                       : strtol(text, NULL, 10) >= FIRST_SUPPORTED_MAJOR ? SUPPORTED
                                                                         : UNSUPPORTED;
    text_make_printable(process->name);
    text_make_printable(process->version);
    buf_release(&version);
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    if (a->support != b->support)
        return a->support < b->support ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static bool find_processes(process_list *processes, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    DIR *entries = opendir(folder);
    if (!entries)
        return error_set_system(error, errno, "cannot look for runtimes in %s", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        if (strncmp(entry->d_name, SOCKET_PREFIX, strlen(SOCKET_PREFIX)) != 0)
            continue;
        struct process process = {.pid = strtol(entry->d_name + strlen(SOCKET_PREFIX), NULL, 10)};
        if (!owns_socket(&process, entry->d_name))
            continue;
        probe_process(&process, folder, entry->d_name);
        ok = VEC_PUSH(processes, process) || error_set(error, "out of memory");
    }
    closedir(entries);
    if (processes->items)
        qsort(processes->items, processes->count, sizeof *processes->items, compare_processes);
    return ok;
}

static void print_text(const process_list *processes)
{
    static const char *const headings[SUPPORT_COUNT] = {
        "Mixed stacks for events, once started with `selftrace collect-linux -- CMD`:",
        "Managed stacks for events, since the runtime is older than .NET 10:",
        "Unknown, since the runtime cannot be reached or does not answer:",
    };
    if (processes->count == 0)
        puts("No .NET process was found.");
    VEC_FOREACH (process, processes) {
        if (process == processes->items || process->support != process[-1].support)
            puts(headings[process->support]);
        printf("%ld %s%s%s\n", process->pid, process->name, *process->version ? " .NET " : "",
               process->version);
    }
}

/* As dotnet-trace writes it, which has no quoting. */
static void print_csv(const process_list *processes, FILE *out)
{
    static const char *const words[SUPPORT_COUNT] = {"true", "false", "unknown"};
    fputs("pid,processName,supportsCollectLinux\n", out);
    VEC_FOREACH (process, processes) {
        fprintf(out, "%ld,", process->pid);
        for (const char *c = process->name; *c; c++)
            if (*c != ',' && *c != '"')
                fputc(*c, out);
        fprintf(out, ",%s\n", words[process->support]);
    }
}

static bool write_csv(const process_list *processes, const char *path, struct error *error)
{
    FILE *out = fopen(path, "we");
    if (out)
        print_csv(processes, out);
    if (!out || fclose(out) != 0)
        return error_set_system(error, errno, "cannot write %s", path);
    command_say("wrote %s", path);
    return true;
}

bool probe_run(const char *output, struct error *error)
{
    process_list processes = {0};
    bool ok = find_processes(&processes, error);
    if (ok && !output)
        print_text(&processes);
    else if (ok && (word_is(span_of(output), "stdout") || strcmp(output, "-") == 0))
        print_csv(&processes, stdout);
    else if (ok)
        ok = write_csv(&processes, output, error);
    VEC_RELEASE(&processes);
    return ok;
}
