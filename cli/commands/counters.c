#include "cli/counters/commands.h"

static const struct command *const subcommands[] = {
    &command_counters_monitor, &command_counters_collect, &command_counters_list, &command_ps, NULL,
};

const struct command command_counters = {
    .name = "counters",
    .summary = "Watch or record the Meters and EventCounters of a .NET process.",
    .usage = "COMMAND [options]",
    .examples = "selftrace counters monitor -n Api --counters System.Runtime,MyApp\n"
                "selftrace counters collect -p 1234 --duration 60 -o before.csv\n"
                "selftrace counters list -p 1234\n",
    .subcommands = subcommands,
};
