/* A library with a handler of SIGSEGV, which passes on what is not its own as a good one does. */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static struct sigaction earlier;
static volatile char *guard_page;
static __thread sigjmp_buf *resume __attribute__((tls_model("initial-exec")));
static atomic_long taken;

void own_faults_install(void);
long own_faults_take_one(void);
void own_faults_crash(void);

static void on_fault(int number, siginfo_t *info, void *context)
{
    /* Only a handler of ours blocks this one too. */
    if (sigismember(&((ucontext_t *)context)->uc_sigmask, SIGWINCH))
        abort();
    if (resume && info->si_addr == guard_page)
        siglongjmp(*resume, 1);
    earlier.sa_sigaction(number, info, context);
}

void own_faults_install(void)
{
    guard_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &earlier);
    action = earlier;
    action.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &action, NULL);
}

long own_faults_take_one(void)
{
    sigjmp_buf here;
    resume = &here;
    if (sigsetjmp(here, 1) == 0)
        *guard_page = 1;
    resume = NULL;
    return ++taken;
}

void own_faults_crash(void)
{
    *guard_page = 1;
}
