/*
 * A program that has called exec always ends with SIGCHLD. So its parent is a go-between that calls
 * none, shares this process's memory and the agent's descriptors, and ends without a signal.
 */
#include "agent/trigger/own_command.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/trigger/launch.h"
#include "config/environment.h"
#include "lib/base/copy_request.h"
#include "lib/base/file.h"
#include "lib/proc/container.h"
#include "lib/proc/maps.h"

#define AGENT_LIBRARY "/libselftrace-agent.so"
#define SAID_BY_IT "selftrace: "
#define STACK_BYTES 32768

struct own_command {
    struct launch launch;
    char *texts[2 * LAUNCH_WORDS + 1]; /* those of `launch` */
    size_t text_count;
    int complaints;
    pid_t host, go_between;
    _Atomic pid_t command; /* while it runs */
    _Atomic bool is_cancelled;
    int status;
    _Alignas(16) char stack[STACK_BYTES];
};

/* It has the collector's errno, so none of its calls may fail in the usual course. */
static int go_between(void *context)
{
    struct own_command *own = context;
    const uint64_t default_action[4] = {0};
    syscall(SYS_prctl, PR_SET_NAME, COPY_PROCESS_NAME, 0L, 0L, 0L);
    syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    /* Or the child of a command that is killed would pass to a host that is PID 1. */
    syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
    pid_t command = syscall(SYS_getppid) == own->host ? launch_run(&own->launch) : -1;
    if (command < 0)
        return 0;
    own->command = command;
    if (own->is_cancelled)
        syscall(SYS_kill, command, SIGKILL);
    syscall(SYS_wait4, command, &own->status, 0, NULL);
    own->command = 0;
    while (own->status != 0 && syscall(SYS_wait4, -1, NULL, 0, NULL) > 0)
        continue;
    return 0;
}

static const char *keep(struct own_command *own, char *text)
{
    return own->texts[own->text_count++] = text;
}

static bool prepare(struct own_command *own, const char *const *words, const char *output,
                    const char *cgroup, struct error *error)
{
    static const char *const inherited[] = {"LD_LIBRARY_PATH", "DOTNET_ROOT", "PATH", "HOME"};
    struct launch *launch = &own->launch;
    SCOPED(buf) library = {0};
    if (!maps_find(0, AGENT_LIBRARY, &library, error))
        return false;
    const char *path = buf_text(&library), **word = launch->arguments, **set = launch->variables;
    *word++ =
        keep(own, text_format("%.*s../bin/selftrace", (int)(file_base_name(path) - path), path));
    for (; *words; words++)
        *word++ = keep(own, text_format("%s", *words));
    *word++ = "-p";
    *word = keep(own, text_format("%d", own->host));
    *set++ = keep(own, text_format(CONTAINER_STAND_IN_VARIABLE "=%s", cgroup));
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        if (environment_get(inherited[i]))
            *set++ = keep(own, text_format("%s=%s", inherited[i], environment_get(inherited[i])));
    launch->output = output ? keep(own, text_format("%s", output)) : NULL;
    launch->ends_with_parent = true;
    for (size_t i = 0; i < own->text_count; i++)
        if (!own->texts[i])
            return error_set(error, "out of memory");
    own->complaints = launch_open_complaints(launch);
    return true;
}

struct own_command *own_command_start(const char *const *words, const char *output,
                                      const char *cgroup, struct error *error)
{
    struct own_command *own = calloc(1, sizeof *own);
    if (!own) {
        error_set(error, "out of memory");
        return NULL;
    }
    own->complaints = own->launch.complaints = own->status = -1;
    own->host = getpid();
    if (prepare(own, words, output, cgroup, error)) {
        own->go_between = clone(go_between, own->stack + STACK_BYTES, CLONE_VM | CLONE_FILES, own);
        if (own->go_between > 0)
            return own;
        error_set_system(error, errno, "cannot start a process");
    }
    own_command_release(own);
    return NULL;
}

bool own_command_has_ended(struct own_command *own, struct error *error)
{
    if (waitpid(own->go_between, NULL, WNOHANG | __WALL) == 0)
        return false;
    own->go_between = 0;
    char said[2048] = "";
    const char *last = "the command was ended";
    if (read(own->complaints, said, sizeof said - 1) > 0 && WIFEXITED(own->status))
        for (char *rest = said, *line; (line = strsep(&rest, "\n")) && *line;)
            last = strstr(line, SAID_BY_IT) == line ? line + strlen(SAID_BY_IT) : line;
    if (own->launch.failure != 0)
        error_set_system(error, own->launch.failure, "cannot run %s", own->launch.arguments[0]);
    else if (own->status != 0)
        error_set(error, "%s", last);
    return true;
}

void own_command_release(struct own_command *own)
{
    if (!own)
        return;
    own->is_cancelled = true;
    pid_t command = own->command;
    if (command != 0)
        kill(command, SIGKILL);
    if (own->go_between > 0)
        waitpid(own->go_between, NULL, __WALL);
    file_close(own->complaints);
    file_close(own->launch.complaints);
    for (size_t i = 0; i < own->text_count; i++)
        free(own->texts[i]);
    free(own);
}
