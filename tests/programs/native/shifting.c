/* For each line of input, makes a call around which the agent stops, and then says "done". */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

int main(void)
{
    puts("ready");
    for (char line[64]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done")) {
        if (strcmp(line, "setuid\n") == 0 && setuid(getuid()) != 0)
            return 1;
        if (strcmp(line, "unshare\n") == 0 && unshare(CLONE_FS) != 0)
            return 1;
        if (strcmp(line, "exec\n") == 0)
            execl("./junk", "junk", NULL);
        burn(0.2);
    }
    return 0;
}
