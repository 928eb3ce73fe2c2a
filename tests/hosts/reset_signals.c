/* Ignores and then resets every signal, and at last does so behind libc's back. */
#include <sys/syscall.h>

#include "tests/hosts/host.h"

static void scenario(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN);
    burn(A_FEW_SAMPLES);
    print_signals("ignored");
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    must_be_sampled();

    unsigned long default_action[4] = {0};
    for (int number = 1; number <= SIGSYS; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(unsigned long));
    burn(A_FEW_SAMPLES);
}

int main(void)
{
    return host_main(scenario);
}
