/* Sets actions the System V way, and tries to exec what is not there. */
// flags: -Wno-deprecated-declarations
#include "tests/hosts/host.h"

static void scenario(void)
{
    CHECK(sigset(SIGINT, SIG_IGN) == SIG_DFL);
    CHECK(sigset(SIGTERM, SIG_HOLD) == SIG_DFL);
    print_signals("held");
    CHECK(sigset(SIGTERM, SIG_DFL) == SIG_HOLD);
    CHECK(ssignal(SIGURG, SIG_DFL) == SIG_DFL);
    CHECK(sigignore(SIGHUP) == 0);
    must_be_sampled();
    CHECK(execlp("no-such-program", "no-such-program", NULL) == -1 && errno == ENOENT);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
