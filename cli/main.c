#include <errno.h>

#include "cli/command.h"

int main(int count, char **words)
{
    int code = command_run(&command_selftrace, words + (count > 0));
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_CODE_DONE)
        return command_fail(EXIT_CODE_FAILED, "cannot write the output: %s", strerror(errno));
    return code;
}
