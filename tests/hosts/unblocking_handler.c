/* Unblocks the signal in its handler, which has left no room for a second one on its stack. */
#include <stdint.h>
#include <sys/mman.h>

#include "tests/hosts/host.h"

enum {
    PAGE = 4096,
    AREA = 16 * PAGE,
    ROOM_LEFT = 1024
};

static uintptr_t handler_frame;

static void on_signal(int number)
{
    static sigset_t own;
    volatile char used[4 * PAGE];
    used[0] = 0;
    handler_frame = (uintptr_t)used;
    sigaddset(&own, number);
    sigprocmask(SIG_UNBLOCK, &own, NULL);
    burn(A_FEW_SAMPLES);
    CHECK(used[0] == 0);
}

static void *signal_on_a_roomy_stack(void *lowest)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = lowest, .ss_size = AREA}, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
    return NULL;
}

static void scenario(void)
{
    char *guard =
        mmap(NULL, PAGE + AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard, PAGE, PROT_NONE) == 0);
    char *lowest = guard + PAGE;
    handle(SIGUSR1, on_signal, SA_ONSTACK);
    join_thread(start_thread(signal_on_a_roomy_stack, lowest));

    size_t size = (uintptr_t)lowest + AREA - handler_frame + ROOM_LEFT;
    CHECK(sigaltstack(&(stack_t){.ss_sp = lowest, .ss_size = size}, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
