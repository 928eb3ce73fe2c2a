// signal_echo: prints "ready", then the number of each SIGINT, SIGUSR1 and SIGTERM that it gets.
// SIGTERM ends it with status 7.
#include <signal.h>
#include <stdio.h>

int main(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (int number = 0; number != SIGTERM && sigwait(&wanted, &number) == 0;)
        printf("%d\n", number);
    return 7;
}
