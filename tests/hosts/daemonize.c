/* Goes on as an orphan in a session of its own. daemon() ends the parent with libc's inner _exit.
 */
#include "tests/hosts/host.h"

int main(void)
{
    must_be_sampled();
    pid_t parent = getpid();
    CHECK(daemon(0, 1) == 0);
    while (getppid() == parent)
        usleep(1000);
    burn(A_FEW_SAMPLES);
    print_state("daemon");
    puts("done");
    return 0;
}
