#pragma once

#include "cli/command.h"

extern const struct command command_counters_collect;
extern const struct command command_counters_list;
extern const struct command command_counters_monitor;
