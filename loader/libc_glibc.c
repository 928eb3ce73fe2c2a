#include "loader/libc.h"

#include <errno.h>
#include <link.h>

#include "loader/ending.h"
#include "loader/program.h"
#include "loader/real.h"

const bool libc_signal_masks_itself = true;

/* glibc hands constructors the arguments of main. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    loader_start(argc, argv);
}

static void finish_with(int status, void *unused)
{
    (void)unused;
    ending_on_exit(status);
}

/* Registered before main starts, so it runs last. */
bool libc_watch_exit(void)
{
    return on_exit(finish_with, NULL) == 0;
}

bool libc_runs_program(void)
{
    return program_has_dynamic_name("__libc_start_main") || program_has_dynamic_name("pthread_");
}

/* An executable that only takes a function's address has a stub under an undefined symbol. */
bool libc_is_defined(const void *address)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}

/* Its own ways to set an action, which it would carry out past the hooks. */

HOOK sighandler_t ssignal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

HOOK sighandler_t sysv_signal(int number, sighandler_t handler)
{
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    struct sigaction old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/* What `signal` becomes in a program compiled as strict ISO C. */
HOOK sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return sysv_signal(number, handler);
}
