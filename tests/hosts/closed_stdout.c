/* Closes descriptors that it had from the start. Its parent waits for their ends of file. */
#include "tests/hosts/host.h"

enum {
    INHERITED = 50
};

static void close_and_wait(void)
{
    char byte;
    must_be_sampled();
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    close(INHERITED);
    _exit((int)read(STDIN_FILENO, &byte, 1));
}

static void scenario(void)
{
    if (getenv("IS_CHILD"))
        close_and_wait();
    int from_child[2], to_child[2];
    CHECK(pipe2(from_child, O_CLOEXEC) == 0 && pipe2(to_child, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(to_child[0], STDIN_FILENO);
        dup2(from_child[1], STDOUT_FILENO);
        dup2(from_child[1], STDERR_FILENO);
        dup2(from_child[1], INHERITED);
        setenv("IS_CHILD", "1", 1);
        execl("/proc/self/exe", "host_closed_stdout", NULL);
        _exit(98);
    }
    close(from_child[1]);
    close(to_child[0]);
    char text[4096];
    while (read(from_child[0], text, sizeof(text)) > 0)
        continue;
    close(from_child[0]);
    close(to_child[1]);
    CHECK(wait_for_child(child) == 0);
}

int main(void)
{
    return host_main(scenario);
}
