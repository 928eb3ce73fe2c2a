#include "agent/trigger/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/store/chunk_file.h"

int launch_open_complaints(struct launch *launch)
{
    int ends[2];
    launch->complaints = -1;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    launch->complaints = chunk_file_move_above_standard(ends[1]);
    return chunk_file_move_above_standard(ends[0]);
}

static int run_child(void *context)
{
    struct launch *launch = context;
    if (launch->ends_with_parent)
        syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    /* With a standard descriptor closed, its messages would land in a file that it writes. */
    long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR), output = null;
    for (long fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++) {
        if (fd != null)
            syscall(SYS_dup3, null, fd, 0);
    }
    if (launch->output) {
        output = syscall(SYS_openat, AT_FDCWD, launch->output, O_WRONLY | O_CREAT | O_EXCL, 0600);
        syscall(SYS_dup3, output, STDOUT_FILENO, 0);
    }
    if (launch->complaints >= 0)
        syscall(SYS_dup3, launch->complaints, STDERR_FILENO, 0);
    if (null >= 0 && output >= 0)
        syscall(SYS_execve, launch->arguments[0], launch->arguments, launch->variables);
    launch->failure = errno;
    return 1;
}

pid_t launch_run(struct launch *launch)
{
    /* The child borrows this until its exec. */
    _Alignas(16) char stack[8192];
    return clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
}
