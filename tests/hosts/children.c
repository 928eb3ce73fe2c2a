/* Starts a static program in every way that libc offers, under each state of the sampler's signal.
 */
#include <spawn.h>

#include "tests/hosts/host.h"

#define CHILD "host_static_state"

static char path[4096];
static char *no_variables[] = {NULL};

static void exec_by(int way)
{
    char label[] = {'e', 'x', 'e', 'c', (char)('0' + way), 0};
    char *arguments[] = {path, label, NULL};
    if (way == 0)
        execve(path, arguments, no_variables);
    if (way == 1)
        execv(path, arguments);
    if (way == 2)
        execl(path, path, label, NULL);
    if (way == 3)
        execlp(path, path, label, NULL);
    if (way == 4)
        execle(path, path, label, NULL, no_variables);
    if (way == 5)
        execvp(path, arguments);
    if (way == 6)
        execvpe(path, arguments, environ);
    if (way == 7)
        fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environ);
    _exit(98);
}

static void fork_and_exec(void)
{
    for (int way = 0; way < 8; way++) {
        pid_t child = fork();
        if (child == 0)
            exec_by(way);
        CHECK(wait_for_child(child) == 0);
    }
}

NOINLINE static void vfork_and_exec(void)
{
    char *arguments[] = {path, (char *)"vfork", NULL};
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        execve(path, arguments, environ);
        _exit(98);
    }
    CHECK(wait_for_child(child) == 0);
}

static void spawn(void)
{
    char *arguments[] = {path, (char *)"spawn", NULL};
    pid_t child = 0;
    CHECK(posix_spawn(&child, path, NULL, NULL, arguments, no_variables) == 0);
    CHECK(wait_for_child(child) == 0);
    CHECK(posix_spawnp(&child, path, NULL, NULL, arguments, environ) == 0);
    CHECK(wait_for_child(child) == 0);
}

static void start_children(const char *state)
{
    printf("with SIGURG %s\n", state);
    fork_and_exec();
    vfork_and_exec();
    spawn();
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void scenario(void)
{
    snprintf(path, sizeof(path), "%s/" CHILD, getenv("PROGRAMS"));
    start_children("untouched");
    CHECK(system("exec \"$PROGRAMS\"/" CHILD " system") == 0);

    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    handle(SIGURG, SIG_IGN, 0);
    CHECK(sigprocmask(SIG_BLOCK, &urgent, NULL) == 0);
    start_children("ignored and blocked");
    /* A thread that blocks this one signal by name is not sampled meanwhile. */
    CHECK(sigprocmask(SIG_UNBLOCK, &urgent, NULL) == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
