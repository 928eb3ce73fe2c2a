/* A vfork child shares its parent's memory, yet what it does to signals and by _exit is its own. */
#include "tests/hosts/host.h"

static void on_signal(int number)
{
    (void)number;
}

/* This is what .NET's Process.Start and Python's subprocess do. */
NOINLINE static void fail_to_start_child(void)
{
    sigset_t all;
    sigfillset(&all);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (child == 0) {
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        sigprocmask(SIG_SETMASK, &all, NULL);
        execl("/nonexistent", "nonexistent", NULL);
        _exit(7);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    CHECK(WEXITSTATUS(wait_for_child(child)) == 7);
}

static void scenario(void)
{
    handle(SIGURG, on_signal, 0);
    handle(SIGTERM, on_signal, 0);
    fail_to_start_child();
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
