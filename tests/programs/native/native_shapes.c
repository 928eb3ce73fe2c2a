/* native_shapes SHAPE: works for half a second of CPU time under a call graph that is known. */
// flags: -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "tests/programs/native/burn.h"

#define SECONDS 0.5
#define SHAPE __attribute__((noinline)) static void

static char other_stack[64 * 1024];
static volatile int depth = 600;
static int signal_flags;

static void work(void)
{
    burn(SECONDS);
}

SHAPE on_signal(int number)
{
    (void)number;
    burn(SECONDS);
}

SHAPE in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = signal_flags},
              NULL);
    raise(SIGUSR1);
}

SHAPE on_signal_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    signal_flags = SA_ONSTACK;
    in_handler();
}

SHAPE in_coroutine(void)
{
    static ucontext_t home;
    static ucontext_t away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    away.uc_link = &home;
    makecontext(&away, work, 0);
    swapcontext(&home, &away);
}

SHAPE in_vdso(void)
{
    struct timespec now;
    for (double end = thread_cpu_seconds() + SECONDS; thread_cpu_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

SHAPE in_memcpy(void)
{
    for (double end = thread_cpu_seconds() + SECONDS; thread_cpu_seconds() < end;)
        for (int i = 0; i < 1000; i++)
            memcpy(other_stack, other_stack + sizeof other_stack / 2, sizeof other_stack / 2);
}

SHAPE deep(void)
{
    if (--depth > 0)
        deep();
    else
        burn(SECONDS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"in_handler", in_handler},     {"on_signal_stack", on_signal_stack},
                  {"in_coroutine", in_coroutine}, {"in_vdso", in_vdso},
                  {"in_memcpy", in_memcpy},       {"deep", deep}};
    for (size_t i = 0; argc == 2 && i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run();
            return 0;
        }
    return 2;
}
