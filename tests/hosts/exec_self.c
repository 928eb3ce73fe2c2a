/* Fails to exec, goes on working, and then execs from a second thread while the first is busy. */
#include "tests/hosts/host.h"

static void *exec_static_program(void *unused)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/host_static_state", getenv("PROGRAMS"));
    burn(A_FEW_SAMPLES);
    CHECK(execl(path, path, NULL) == 0);
    return unused;
}

static void scenario(void)
{
    for (int i = 0; i < 20; i++)
        CHECK(execl("/nonexistent", "nonexistent", NULL) == -1 && errno == ENOENT);
    must_be_sampled();
    start_thread(exec_static_program, NULL);
    burn(60);
}

int main(void)
{
    return host_main(scenario);
}
