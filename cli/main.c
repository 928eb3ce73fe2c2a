#include <errno.h>

#include "cli/command.h"

int main(int count, char **words)
{
    int code = EXIT_CODE_DONE;
    words += count > 0;
    if (words[0] && strcmp(words[0], "--version") == 0)
        puts("selftrace " SELFTRACE_VERSION);
    else
        code = command_run(&command_selftrace, words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_CODE_DONE)
        return command_fail(EXIT_CODE_FAILED, "cannot write the output: %s", strerror(errno));
    return code;
}
