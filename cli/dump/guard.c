#include "cli/dump/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/dump/dac.h"

pid_t guard_fork(struct error *error)
{
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        error_set_system(error, errno, "cannot start a process");
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    return 0;
}

int guard_wait(pid_t child, struct error *error)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    if (number == SIGALRM)
        error_set(error,
                  "the runtime's reader gave no answer in %d s: the dump is damaged; take another",
                  DAC_DEADLINE_SECONDS);
    else if (number == SIGINT || number == SIGKILL || number == SIGTERM || number == SIGPIPE)
        error_set(error, "the analysis was ended: %s", strsignal(number));
    else
        error_set(error,
                  "the runtime's reader crashed (%s): the dump is damaged, or the DAC is not its "
                  "own; take another, or check --dac",
                  strsignal(number));
    error->code = number == SIGPIPE ? EPIPE : 0;
    return -1;
}
