/* musl tells a constructor no arguments, and an exit handler no status. Hooks learn both. */
#include "loader/libc.h"

#include "loader/ending.h"
#include "loader/real.h"
#include "loader/state.h"

typedef int main_function(int argc, char **argv, char **environment);

HOOK int __libc_start_main(main_function *main, int argc, char **argv, void (*init)(void),
                           void (*fini)(void), void (*loader_fini)(void));

const bool libc_signal_masks_itself = false;

static struct {
    main_function *main;
    int argc;
    char **argv;
} program;
static atomic_bool has_status;
static atomic_int exit_status;

static int note_status(int status)
{
    exit_status = status;
    has_status = true;
    return status;
}

static int run_main(int argc, char **argv, char **environment)
{
    return note_status(program.main(argc, argv, environment));
}

/* This is what runs the constructors. */
int __libc_start_main(main_function *main, int argc, char **argv, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void))
{
    program.main = main;
    program.argc = argc;
    program.argv = argv;
    __typeof__(__libc_start_main) *real = dlsym(RTLD_NEXT, "__libc_start_main");
    return real(run_main, argc, argv, init, fini, loader_fini);
}

HOOK void exit(int status)
{
    __typeof__(exit) *real = dlsym(RTLD_NEXT, "exit");
    for (;;)
        real(note_status(status));
}

__attribute__((constructor)) static void start(void)
{
    loader_start(program.argc, program.argv);
}

/* Destructors run after the exit handlers, and a preload's after the program's. */
__attribute__((destructor)) static void finish(void)
{
    const struct agent_api *agent = loader_any_agent();
    if (has_status)
        ending_on_exit(exit_status);
    else if (agent) /* libc called exit itself, as in err */
        agent->finish(ENDING_STOPPED, 0);
}

bool libc_watch_exit(void)
{
    return true;
}

/* No other program has its constructors run. */
bool libc_runs_program(void)
{
    return true;
}

/* musl does not tell. Its systems build position-independent executables, which have no stubs. */
bool libc_is_defined(const void *address)
{
    (void)address;
    return true;
}
