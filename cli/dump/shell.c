/* The command only reads lines. A child opens the dump and runs them, and is replaced if it dies.
 */
#include "cli/dump/shell.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/dump/core.h"
#include "cli/dump/guard.h"
#include "cli/dump/prompt.h"
#include "cli/dump/session.h"

#define MAX_LINE 8192

struct shell {
    const char *path, *dac;
    pid_t worker; /* or 0 */
    int socket;
};

/* After each line, and first once the dump is open, it answers with this. */
struct answer {
    enum dump_outcome outcome;
    size_t thread;
};

static int serve(const struct shell *shell, int socket, size_t thread)
{
    static struct core core;
    static struct dump_session session;
    struct error error;
    if (!core_open(&core, shell->path, &error))
        return command_fail(EXIT_CODE_FAILED, "%s", error.message);
    if (!dump_process_open(&session.process, &core.target, shell->dac, &error))
        return command_fail(EXIT_CODE_FAILED, "%s: %s", shell->path, error.message);
    session.thread = MIN(thread, core.target.threads.count - 1);
    struct answer answer = {DUMP_DONE, session.thread};
    char line[MAX_LINE + 1] = "";
    signal(SIGINT, SIG_IGN); /* between commands, so that what it has cached stays */
    while (send(socket, &answer, sizeof answer, 0) > 0 && recv(socket, line, MAX_LINE, 0) > 0) {
        signal(SIGINT, SIG_DFL);
        answer.outcome = dump_session_run(&session, line);
        signal(SIGINT, SIG_IGN);
        answer.thread = session.thread;
    }
    return EXIT_CODE_DONE;
}

static void stop_worker(struct shell *shell)
{
    struct error error;
    close(shell->socket);
    if (guard_wait(shell->worker, &error) < 0 && error.code != EPIPE)
        command_say("%s: %s", shell->path, error.message);
    shell->worker = 0;
}

static bool await_answer(struct shell *shell, struct answer *answer)
{
    if (recv(shell->socket, answer, sizeof *answer, 0) == sizeof *answer)
        return true;
    stop_worker(shell);
    answer->outcome = DUMP_FAILED;
    return false;
}

static bool start_worker(struct shell *shell, struct answer *answer)
{
    int ends[2];
    struct error error;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return !command_fail(EXIT_CODE_FAILED, "cannot make a socket: %s", error_text(errno));
    shell->worker = guard_fork(&error);
    if (shell->worker < 0)
        return !command_fail(EXIT_CODE_FAILED, "%s", error.message);
    close(ends[shell->worker != 0]);
    if (shell->worker == 0)
        _exit(serve(shell, ends[1], answer->thread));
    shell->socket = ends[0];
    return await_answer(shell, answer);
}

static void run_line(struct shell *shell, const char *line, struct answer *answer)
{
    if (strlen(line) >= MAX_LINE) {
        command_say("dump analyze: a line may have at most %d bytes", MAX_LINE - 1);
        answer->outcome = DUMP_MISUSED;
        return;
    }
    send(shell->socket, line, strlen(line) + 1, MSG_NOSIGNAL);
    await_answer(shell, answer);
}

int dump_analyze(const char *path, const char *dac, const char *const *lines, size_t count)
{
    struct shell shell = {.path = path, .dac = dac};
    struct answer answer = {0};
    int code = EXIT_CODE_DONE;
    for (size_t i = 0; answer.outcome != DUMP_EXIT; i++) {
        if (!shell.worker && !start_worker(&shell, &answer))
            return EXIT_CODE_FAILED;
        bool is_typed = i >= count && isatty(STDIN_FILENO);
        if (is_typed)
            signal(SIGINT, SIG_IGN); /* so Ctrl-C ends only the child's command */
        SCOPED_MEMORY char *line = i < count ? text_format("%s", lines[i]) : prompt_read();
        if (!line)
            break;
        run_line(&shell, line, &answer);
        if (!is_typed && code == EXIT_CODE_DONE && answer.outcome != DUMP_EXIT)
            code = answer.outcome == DUMP_MISUSED ? EXIT_CODE_USAGE : answer.outcome == DUMP_FAILED;
    }
    if (shell.worker)
        stop_worker(&shell);
    return code;
}
