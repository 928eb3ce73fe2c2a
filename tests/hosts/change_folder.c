/* Leaves its folder, and clears its environment and arguments as programs that set a title do. */
#include "tests/hosts/host.h"

static void scenario(void)
{
    CHECK(chdir("/") == 0);
    for (char **variable = environ; *variable; variable++)
        memset(*variable, 'x', strlen(*variable));
    memset(program_invocation_name, 'x', strlen(program_invocation_name));
    CHECK(clearenv() == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
