#include "agent/trigger/createdump.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"

#define RUNTIME_LIBRARY "/libcoreclr.so"
#define MAPS_LIMIT ((size_t)64 << 20)

struct launch {
    const char *arguments[6];
    int failure; /* an errno value, which the child leaves in the memory that it shares */
};

static bool find_program(struct buf *program, struct error *error)
{
    struct buf maps = {0};
    bool ok = file_read("/proc/thread-self/maps", MAPS_LIMIT, &maps, error);
    const char *text = buf_text(&maps);
    const char *end = strstr(text, RUNTIME_LIBRARY "\n");
    if (ok && end) {
        const char *line = memrchr(text, '\n', (size_t)(end - text));
        const char *folder = strchr(line ? line : text, '/');
        buf_printf(program, "%.*s/createdump", (int)(end - folder), folder);
    } else if (ok) {
        ok = error_set(error, "there is no libcoreclr.so, beside which createdump would be");
    }
    buf_release(&maps);
    return ok;
}

/* Past the loader's hooks, and with an empty environment, so that it is not traced. */
static int run_child(void *context)
{
    struct launch *launch = context;
    /* With a standard descriptor closed, its messages would land in the dump. */
    long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (long fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++) {
        if (fd != null)
            syscall(SYS_dup3, null, fd, 0);
    }
    if (null >= 0)
        syscall(SYS_execve, launch->arguments[0], launch->arguments, (const char *[]){NULL});
    launch->failure = errno;
    return 1;
}

static pid_t spawn(struct launch *launch, struct error *error)
{
    /* The child borrows this until its exec, and this thread waits for that. */
    _Alignas(16) char stack[8192];
    /* Yama lets a process be traced by the one that it names, and by that one's children. */
    prctl(PR_SET_PTRACER, (unsigned long)getpid(), 0UL, 0UL, 0UL);
    pid_t child = clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    if (child > 0 && launch->failure == 0)
        return child;
    error_set_system(error, child < 0 ? errno : launch->failure, "cannot start %s",
                     launch->arguments[0]);
    if (child > 0)
        createdump_stop(child);
    return 0;
}

pid_t createdump_start(const char *path, enum dump_type type, struct error *error)
{
    static const char *const flags[DUMP_TYPE_COUNT] = {[DUMP_FULL] = "--full",
                                                       [DUMP_HEAP] = "--withheap",
                                                       [DUMP_MINI] = "--normal",
                                                       [DUMP_TRIAGE] = "--triage"};
    struct buf program = {0}, pattern = {0};
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    dump_path_write(&pattern, path);
    pid_t child = 0;
    if (find_program(&program, error))
        child = spawn(&(struct launch){.arguments = {buf_text(&program), flags[type], "--name",
                                                     buf_text(&pattern), pid}},
                      error);
    buf_release(&program);
    buf_release(&pattern);
    return child;
}

bool createdump_has_ended(pid_t child)
{
    /* An error says that the host has reaped it. */
    return waitpid(child, NULL, WNOHANG) != 0;
}

void createdump_stop(pid_t child)
{
    if (createdump_has_ended(child))
        return;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}
