/* Forks workers that never exec, and that go on to use threads, signals and exit handlers. */
#include "tests/hosts/host.h"

static void *short_work(void *unused)
{
    burn(A_FEW_SAMPLES);
    return unused;
}

static void *fork_worker(void *depth)
{
    burn(A_FEW_SAMPLES);
    pid_t child = fork();
    if (child == 0) {
        print_state("worker");
        join_thread(start_thread(short_work, NULL));
        if (depth)
            fork_worker((char *)depth - 1);
        exit(5);
    }
    CHECK(WEXITSTATUS(wait_for_child(child)) == 5);
    return NULL;
}

static void scenario(void)
{
    fork_worker((void *)2);
    join_thread(start_thread(fork_worker, NULL));
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
