#include "cli/command.h"
#include "cli/reach/runtime.h"

static int run(const struct arguments *arguments)
{
    (void)arguments;
    target_list targets = {0};
    struct error error;
    bool found = targets_find(&targets, &error);
    VEC_FOREACH (target, &targets)
        printf("%d\n", target->pid);
    VEC_RELEASE(&targets);
    return found ? EXIT_CODE_DONE : command_fail(EXIT_CODE_FAILED, "%s", error.message);
}

const struct command command_ps = {
    .name = "ps",
    .summary = "List the .NET processes and the preloaded ones.",
    .usage = "[options]",
    .examples = "selftrace ps\n",
    .run = run,
};
