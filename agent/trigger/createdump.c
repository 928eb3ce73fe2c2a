#include "agent/trigger/createdump.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/census/crash.h"
#include "agent/core/bell.h"
#include "agent/session/ending.h"
#include "agent/trigger/launch.h"
#include "config/environment.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/dump/program.h"

#define LIBRARY_VARIABLE "LD_LIBRARY_PATH"
#define STOP_TURN_NS (10 * NS_PER_MS)
#define STOP_TURNS 50
#define FIRST_CRASH_WORD 5

static bool find_program(struct buf *program, struct error *error)
{
    return dump_find_program(0, program, error) &&
           (program->size > 0 ||
            error_set(error, "there is no libcoreclr.so, beside which createdump would be"));
}

bool createdump_is_linked_in(void)
{
    SCOPED(buf) program = {0};
    struct error error = {0};
    return !find_program(&program, &error) && error.code == 0;
}

static bool spawn(struct createdump *child, struct launch *launch, struct error *error)
{
    /* Nobody reads while it has the process stopped, so it must never wait for room. */
    int complaints = launch_open_complaints(launch);
    /* Yama lets a process be traced by the one that it names, and by that one's children. */
    prctl(PR_SET_PTRACER, (unsigned long)getpid(), 0UL, 0UL, 0UL);
    pid_t pid = launch_run(launch);
    int code = pid < 0 ? errno : launch->failure;
    *child = (struct createdump){MAX(pid, 0), MAX(complaints, 0)};
    /* The leave then ends with that child, and the host's others never have it. */
    prctl(PR_SET_PTRACER, (unsigned long)child->pid, 0UL, 0UL, 0UL);
    file_close(launch->complaints);
    if (code == 0)
        return true;
    createdump_stop(child);
    return error_set_system(error, code, "cannot start %s", launch->arguments[0]);
}

bool createdump_start(struct createdump *child, const char *path, enum dump_type type,
                      struct error *error)
{
    static const char *const flags[DUMP_TYPE_COUNT] = {[DUMP_FULL] = "--full",
                                                       [DUMP_HEAP] = "--withheap",
                                                       [DUMP_MINI] = "--normal",
                                                       [DUMP_TRIAGE] = "--triage"};
    SCOPED(buf) program = {0}, pattern = {0}, variable = {0};
    char pid[16], signal[16], thread[16];
    snprintf(signal, sizeof signal, "%d", ending_crash_signal());
    snprintf(thread, sizeof thread, "%d", crash_thread());
    snprintf(pid, sizeof pid, "%d", getpid());
    dump_path_write(&pattern, path);
    /* It needs the same libstdc++ as the runtime. */
    const char *libraries = environment_get(LIBRARY_VARIABLE);
    buf_printf(&variable, LIBRARY_VARIABLE "=%s", libraries ? libraries : "");
    bool started = find_program(&program, error);
    struct launch launch = {.arguments = {buf_text(&program), flags[type], "--name",
                                          buf_text(&pattern), pid, "--signal", signal,
                                          "--crashthread", thread},
                            .variables = {libraries ? buf_text(&variable) : NULL}};
    /* The dump of a crash says so, as the runtime's own does. */
    if (ending_crash_signal() == 0 || crash_thread() == 0)
        launch.arguments[FIRST_CRASH_WORD] = NULL;
    started = started && spawn(child, &launch, error);
    return started;
}

static void read_complaint(int fd, struct error *error)
{
    char said[512] = "";
    if (read(fd, said, sizeof said - 1) <= 0)
        return;
    SCOPED(buf) reason = {0};
    dump_complaints_read(said, &reason);
    error_set(error, "createdump failed: %s", buf_text(&reason));
}

bool createdump_has_ended(struct createdump *child, struct error *error)
{
    /* An error says that the host has reaped it, and then only the file tells how it went. */
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) == 0)
        return false;
    if (status != 0 && child->complaints != 0)
        read_complaint(child->complaints, error);
    child->pid = 0;
    createdump_stop(child);
    return true;
}

/* A dump stops this thread too, so turns are counted and not time. */
static bool ends_soon(pid_t pid)
{
    for (unsigned turn = 0; waitpid(pid, NULL, WNOHANG) == 0; turn++) {
        if (turn == STOP_TURNS)
            return false;
        bell_wait(&(struct bell){0}, clock_now() + STOP_TURN_NS);
    }
    return true;
}

void createdump_stop(struct createdump *child)
{
    /* Killed while it attaches to a thread, it would leave the process with a SIGSTOP. */
    if (child->pid != 0 && !ends_soon(child->pid)) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    if (child->complaints != 0)
        close(child->complaints);
    *child = (struct createdump){0};
}
