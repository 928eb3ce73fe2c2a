/* Runs the `selftrace` that is installed beside the agent on this process, unseen by the host. */
#pragma once

#include "lib/base/error.h"

struct own_command;

/*
 * "-p PID" follows `words`, which end with NULL. `output` is a new file for its stdout, or NULL.
 * `cgroup` is the setting. NULL where it cannot be started.
 */
struct own_command *own_command_start(const char *const *words, const char *output,
                                      const char *cgroup, struct error *error);
/* Once it has, `error` is set to its last line if it failed. */
bool own_command_has_ended(struct own_command *own, struct error *error);
/* Kills one that has not. Also for NULL. */
void own_command_release(struct own_command *own);
